import { execFile } from "node:child_process";
import type { CliEvent } from "../engine/types.ts";
import { Failure } from "../failure.ts";
import { cannotStart, type GodsRun } from "../flow/gods.ts";

type Refusal = Pick<Extract<CliEvent, { type: "error" }>, "error">;

interface JsonRun extends Pick<GodsRun, "program" | "args" | "cwd" | "input" | "signal"> {
  /** It is a check, whose document is wanted even if the check fails. */
  isCheck?: boolean;
}

const MOST_BYTES = 64 << 20;

/** Runs `gods --json …`, and gives the document that it prints. */
export function godsJson<T>({ program, args, cwd, input, signal, isCheck }: JsonRun): Promise<T> {
  return new Promise((resolve, reject) => {
    const options = { cwd, signal, killSignal: "SIGINT", maxBuffer: MOST_BYTES } as const;
    const child = execFile(program, ["--json", ...args], options, (error, stdout, stderr) => {
      const document = parse(stdout);
      if (signal.aborted)
        reject(new Failure("gods was stopped before it had finished.", undefined, "cancelled"));
      else if (document && "error" in document) {
        const { detail, hint, code } = (document as Refusal).error;
        reject(new Failure(detail, hint, code));
      } else if (document && (!error || isCheck)) resolve(document as T);
      else if (typeof error?.code === "string") reject(cannotStart(program, error));
      else reject(new Failure("gods ended without a result.", stderr.trim().split("\n", 1)[0]));
    });
    // If gods leaves without reading, its document says why.
    child.stdin?.on("error", () => undefined).end(input);
  });
}

function parse(text: string): object | undefined {
  try {
    const document: unknown = JSON.parse(text);
    return document instanceof Object ? document : undefined;
  } catch {
    return undefined;
  }
}
