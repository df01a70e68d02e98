import type { components } from "./openapi.ts";

type Schemas = components["schemas"];

export type Argument = Schemas["Argument"];
export type CliEvent = Schemas["CliEvent"];
export type CommandInfo = Schemas["CommandInfo"];
export type CommandList = Schemas["CommandList"];
export type Decision = Schemas["Decision"];
export type Diagnostic = Schemas["Diagnostic"];
export type EditDelta = Schemas["EditDelta"];
export type EditRequest = Schemas["EditRequest"];
export type EditResult = Schemas["EditResult"];
export type EngineStatus = Schemas["EngineStatus"];
export type ErrorCode = Schemas["ErrorCode"];
export type FlowReport = Schemas["FlowReport"];
export type Hunk = Schemas["Hunk"];
export type Problem = Schemas["Problem"];
export type RuleFile = Schemas["RuleFile"];
export type SecretFinding = Schemas["SecretFinding"];
