import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";

export const ROOT = path.resolve(import.meta.dirname, "../../..");

export interface RunOptions {
  cwd?: string;
  /** The whole environment, beside PATH. */
  env?: Record<string, string>;
  input?: string;
}

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, whatever its exit status. It inherits nothing but PATH. */
export async function attempt(program: string, args: string[], options: RunOptions = {}): Promise<Outcome> {
  const child = spawn(program, args, { cwd: options.cwd, env: { PATH: process.env.PATH, ...options.env } });
  // A program may end without reading its input; its exit status tells the rest.
  child.stdin.on("error", () => undefined).end(options.input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status: child.exitCode, stdout, stderr };
}

/** Gives a program's standard output, trimmed. Any exit status but 0 is an error. */
export async function run(program: string, args: string[], options?: RunOptions): Promise<string> {
  const { status, stdout, stderr } = await attempt(program, args, options);
  if (status !== 0) {
    const output = (stdout + stderr).slice(-6000);
    throw new Error(`${program} ${args.join(" ")} ended with status ${String(status)}:\n${output}`);
  }
  return stdout.trim();
}

/** A tool's folder: the one that the variable names, else the one that `cargo xtask test` installs. */
export function toolFolder(variable: string, name: string): string {
  const named = process.env[variable];
  if (named) return named;
  return path.join(ROOT, ".tools", name);
}
