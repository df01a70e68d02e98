import { homedir } from "node:os";
import { findGods } from "../flow/program.ts";
import { godsJson } from "../git/gods.ts";

/** gods gives up on an engine and on a secret store sooner than this. */
const TIMEOUT_MS = 180_000;

/** For the commands about the login. They run outside the workspace and start no git, so they need no trust. */
export function askGods<T>(args: string[], input?: string): Promise<T> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return godsJson<T>({ program: findGods(), args, cwd: homedir(), input, signal });
}
