import { Failure, messageOf } from "../failure.ts";
import { readConnection } from "./connection.ts";
import { failureFrom, readEditStream } from "./replies.ts";
import type { CommandInfo, CommandList, Decision, EditRequest, EditResult, EngineStatus } from "./types.ts";

const QUERY_TIMEOUT_MS = 15_000;
/** Lets an engine refuse a client that is too old or too new for it, rather than misread it. */
const PROTOCOL_REVISION = "1";

/** The engine's HTTP API. Every method fails with a `Failure`. */
export class Engine {
  constructor(private readonly env: NodeJS.ProcessEnv) {}

  status(): Promise<EngineStatus> {
    return this.query<EngineStatus>("/status");
  }

  async commands(): Promise<CommandInfo[]> {
    return (await this.query<CommandList>("/commands")).commands;
  }

  /** Aborting `signal` closes the connection, which stops the model. */
  edit(request: EditRequest, onDraft: (draft: string) => void, signal: AbortSignal): Promise<EditResult> {
    const headers = { accept: "text/event-stream", "content-type": "application/json" };
    const init = { method: "POST", headers, body: JSON.stringify(request), signal };
    return this.call("/execute/interactive-diff", init, (response) =>
      readEditStream(response.body ?? new Blob([]).stream(), onDraft),
    );
  }

  decide(jobId: string, decision: Decision): Promise<void> {
    const headers = { "content-type": "application/json" };
    const signal = AbortSignal.timeout(QUERY_TIMEOUT_MS);
    const init = { method: "POST", headers, body: JSON.stringify(decision), signal };
    return this.call(`/jobs/${encodeURIComponent(jobId)}/decision`, init, () => Promise.resolve());
  }

  private query<T>(route: string): Promise<T> {
    const signal = AbortSignal.timeout(QUERY_TIMEOUT_MS);
    return this.call(route, { signal }, (response) => response.json() as Promise<T>);
  }

  private async call<T>(
    route: string,
    init: Omit<RequestInit, "headers"> & { headers?: Record<string, string> },
    read: (response: Response) => Promise<T>,
  ): Promise<T> {
    const { url, token } = await readConnection(this.env);
    try {
      const headers = {
        ...init.headers,
        authorization: `Bearer ${token}`,
        "pantheon-protocol": PROTOCOL_REVISION,
      };
      // A redirect is not followed: it would carry the user's code to another address.
      const response = await fetch(url + route, { ...init, headers, redirect: "manual" });
      if (response.ok) return await read(response);
      throw failureFrom(await response.text(), `${url} answered with HTTP status ${response.status}.`);
    } catch (error) {
      if (error instanceof Failure) throw error;
      const cause = messageOf((error instanceof Error ? error.cause : undefined) ?? error);
      throw new Failure(
        `No answer from the engine at ${url}${cause && ` (${cause})`}.`,
        "Check that it is running, and that PANTHEON_URL names it.",
        "engine_unreachable",
      );
    }
  }
}
