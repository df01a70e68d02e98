import { Failure, messageOf } from "../failure.ts";
import type { Engine } from "./client.ts";
import type { EngineStatus } from "./types.ts";

export interface Standing {
  state: "connecting" | "ready" | "no model key" | "unreachable" | "token refused" | "update needed";
  /** A sentence or two, with the next step if something is wrong. */
  detail: string;
}

export function standingOf(engine: Engine): Promise<Standing> {
  return engine.status().then(fromStatus).catch(fromError);
}

function fromStatus({ version, user, model, checks }: EngineStatus): Standing {
  if (model) return { state: "ready", detail: `Engine ${version}, model ${model}, signed in as ${user}.` };
  const check = checks.find(({ name }) => name === "model");
  const detail = [check?.detail ?? "The engine has no model key.", check?.hint].filter(Boolean).join(" ");
  return { state: "no model key", detail };
}

function fromError(error: unknown): Standing {
  const detail = messageOf(error);
  const code = error instanceof Failure ? error.code : undefined;
  if (code === "unauthorized") return { state: "token refused", detail };
  if (code === "incompatible_client") return { state: "update needed", detail };
  return { state: "unreachable", detail };
}
