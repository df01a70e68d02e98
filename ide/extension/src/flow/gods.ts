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
  /** For its standard input. */
  input?: string;
  /** Aborting asks gods to cancel the job. It still reports how the job ended. */
  signal: AbortSignal;
  /** Aborting ends gods, and leaves the job running. */
  leave?: AbortSignal;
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

/** Runs a flow to its end. A job that failed is a report; gods' own failure is thrown. */
export async function runGods(run: GodsRun): Promise<FlowReport> {
  return (await runGodsFor("result", run)).result;
}

/** Runs `gods … --events` to its end, and gives its last event, which must be of this type. */
export async function runGodsFor<Type extends CliEvent["type"]>(
  type: Type,
  run: GodsRun,
): Promise<Extract<CliEvent, { type: Type }>> {
  const { last, exit } = await followGods(run);
  if (last?.type === type) return last as Extract<CliEvent, { type: Type }>;
  if (last?.type === "error") throw new Failure(last.error.detail, last.error.hint, last.error.code);
  throw new Failure(
    `gods ended without a result (${exit}).`,
    "`gods jobs` in a terminal shows whether the job ran.",
    run.signal.aborted ? "cancelled" : undefined,
  );
}

/** Runs `gods … --events` until it exits, however it does. */
export async function followGods(run: GodsRun): Promise<{ last: CliEvent | undefined; exit: string }> {
  const { program, args, cwd, input, signal, leave, onEvent, onText } = run;
  if (signal.aborted) throw new Failure("Cancelled.", undefined, "cancelled");
  const child = spawn(program, args, { cwd });
  const interrupt = (): boolean => child.kill("SIGINT");
  signal.addEventListener("abort", interrupt, { once: true });
  const terminate = (): boolean => child.kill("SIGTERM");
  leave?.addEventListener("abort", terminate, { once: true });
  // If gods leaves without reading, its last event says why.
  child.stdin.on("error", () => undefined).end(input);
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
    throw cannotStart(program, error);
  } finally {
    signal.removeEventListener("abort", interrupt);
    leave?.removeEventListener("abort", terminate);
  }
  return { last, exit: child.signalCode ?? `exit code ${String(child.exitCode)}` };
}

export function cannotStart(program: string, error: unknown): Failure {
  const hint =
    error instanceof Error && "code" in error && error.code === "EACCES"
      ? `It may have lost its execute bit: run \`chmod +x\` on ${program}.`
      : "Install it on PATH, name it in the setting pantheon.godsPath, or install this platform's package of the extension, which has it.";
  return new Failure(`gods could not be started (${messageOf(error)}).`, hint);
}

function parseEvent(line: string): CliEvent | undefined {
  try {
    const event = JSON.parse(line) as Partial<CliEvent> | null;
    return typeof event?.type === "string" ? (event as CliEvent) : undefined;
  } catch {
    return undefined;
  }
}
