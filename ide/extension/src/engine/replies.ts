import { createParser, type EventSourceMessage } from "eventsource-parser";
import { Failure } from "../failure.ts";
import { count } from "../text/plain.ts";
import type { Answer, Context, EditDelta, EditResult, Problem } from "./types.ts";

export interface Listener {
  /** Gets all the provisional text so far. */
  onDraft: (draft: string) => void;
  onContext?: (context: Context) => void;
}

/** Follows an edit's event stream to its result. */
export function readEditStream(
  body: AsyncIterable<Uint8Array>,
  onDraft: (draft: string) => void,
): Promise<EditResult> {
  return readStream(body, "edit", { onDraft });
}

export function readAnswerStream(body: AsyncIterable<Uint8Array>, listener: Listener): Promise<Answer> {
  return readStream(body, "answer", listener);
}

async function readStream<T>(
  body: AsyncIterable<Uint8Array>,
  noun: string,
  { onDraft, onContext }: Listener,
): Promise<T> {
  let draft = "";
  for await (const { event, data } of serverSentEvents(body)) {
    if (event === "result") return JSON.parse(data) as T;
    if (event === "context") onContext?.(JSON.parse(data) as Context);
    if (event === "error") throw failureFrom(data, "The engine reported an error that cannot be read.");
    if (event === "delta" || event === "reset") {
      draft = event === "delta" ? draft + (JSON.parse(data) as EditDelta).text : "";
      onDraft(draft);
    }
  }
  throw new Failure(`The engine's reply ended before the ${noun} was finished.`, "Try again.", "interrupted");
}

/** Reads a problem document. A proxy on the way may have answered with anything else. */
export function failureFrom(body: string, otherwise: string): Failure {
  try {
    const { detail, hint, code, retryAfterSecs } = JSON.parse(body) as Partial<Problem>;
    const wait = retryAfterSecs ?? undefined;
    if (typeof detail === "string") return new Failure(detail, withWait(hint ?? "", wait), code, wait);
  } catch {
    // Not JSON, which the general message covers.
  }
  return new Failure(
    otherwise,
    "Check that your login or PANTHEON_URL names the engine.",
    "engine_unreachable",
  );
}

/** Puts the time to wait into a hint, unless the engine has. */
function withWait(hint: string, seconds: number | undefined): string {
  if (seconds === undefined || hint.startsWith("Wait ")) return hint;
  const span = seconds < 120 ? count(seconds, "second") : count(Math.ceil(seconds / 60), "minute");
  return `Wait ${span}. ${hint}`.trim();
}

async function* serverSentEvents(body: AsyncIterable<Uint8Array>): AsyncGenerator<EventSourceMessage> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* events.splice(0);
  }
}
