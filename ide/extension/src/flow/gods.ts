import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { CliEvent, FlowReport } from "../engine/types.ts";
import { Failure, messageOf } from "../failure.ts";

export interface FlowInputs {
  args: string[];
  lang?: string;
  instruction?: string;
}

export interface GodsRun {
  program: string;
  args: string[];
  cwd: string;
  /** Aborting asks gods to cancel the job. It still reports how the job ended. */
  signal: AbortSignal;
  onEvent: (event: CliEvent) => void;
  /** Output that is not an event. */
  onText: (line: string) => void;
}

/** The user's words are joined to their option or follow `--`, so that none is read as an option. */
export function flowArguments(name: string, { args, lang, instruction }: FlowInputs): string[] {
  return [
    name,
    ...(lang ? [`--lang=${lang}`] : []),
    ...(instruction ? [`--instruction=${instruction}`] : []),
    "--events",
    "--yes",
    "--",
    ...args,
  ];
}

export function allowArguments(jobId: string, reason: string): string[] {
  return ["allow", `--reason=${reason}`, "--events", "--yes", "--", jobId];
}

/** Runs `gods … --events` to its end. A job that failed is a report; gods' own failure is thrown. */
export async function runGods({ program, args, cwd, signal, onEvent, onText }: GodsRun): Promise<FlowReport> {
  const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  signal.addEventListener("abort", () => child.kill("SIGINT"), { once: true });
  let last: CliEvent | undefined;
  createInterface(child.stderr).on("line", onText);
  createInterface(child.stdout).on("line", (line) => {
    const event = parseEvent(line);
    if (event) onEvent((last = event));
    else onText(line);
  });
  try {
    await once(child, "close");
  } catch (error) {
    const hint = "Install it on PATH, or name it in the setting pantheon.godsPath.";
    throw new Failure(`gods could not be started (${messageOf(error)}).`, hint);
  }
  if (last?.type === "result") return last.result;
  if (last?.type === "error") throw new Failure(last.error.detail, last.error.hint, last.error.code);
  throw new Failure(
    `gods ended without a result (${child.signalCode ?? `exit code ${String(child.exitCode)}`}).`,
    "`gods jobs` in a terminal shows whether the job ran.",
    signal.aborted ? "cancelled" : undefined,
  );
}

function parseEvent(line: string): CliEvent | undefined {
  try {
    const event = JSON.parse(line) as Partial<CliEvent> | null;
    return typeof event?.type === "string" ? (event as CliEvent) : undefined;
  } catch {
    return undefined;
  }
}
