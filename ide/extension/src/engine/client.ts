import { Failure } from "../failure.ts";
import { readConnection, type SecretStore } from "./connection.ts";
import { failureFrom, type Listener, readAnswerStream, readEditStream } from "./replies.ts";
import { type Init, send, unreachable } from "./transport.ts";
import type {
  Answer,
  AskRequest,
  CommandInfo,
  CommandList,
  Completion,
  CompletionRequest,
  ContextChoices,
  Conversation,
  ConversationList,
  Decision,
  EditRequest,
  EditResult,
  EngineStatus,
  SearchRequest,
  SearchResults,
} from "./types.ts";

const QUERY_TIMEOUT_MS = 15_000;
/** Lets an engine refuse a client that is too old or too new for it, rather than misread it. */
const PROTOCOL_REVISION = "1";

/** The engine's HTTP API. Every method fails with a `Failure`. */
export class Engine {
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly store?: SecretStore,
  ) {}

  status(): Promise<EngineStatus> {
    return this.query<EngineStatus>("/status");
  }

  async commands(): Promise<CommandInfo[]> {
    return (await this.query<CommandList>("/commands")).commands;
  }

  /** Here and below, aborting `signal` closes the connection, which stops the model. */
  edit(request: EditRequest, onDraft: (draft: string) => void, signal: AbortSignal): Promise<EditResult> {
    return this.stream("/execute/interactive-diff", request, signal, (body) => readEditStream(body, onDraft));
  }

  ask(request: AskRequest, listener: Listener, signal: AbortSignal): Promise<Answer> {
    return this.stream("/execute/ask", request, signal, (body) => readAnswerStream(body, listener));
  }

  complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion> {
    return this.call("/execute/complete", sending("POST", request, signal), json<Completion>);
  }

  search(request: SearchRequest, signal: AbortSignal): Promise<SearchResults> {
    return this.call("/search", sending("POST", request, signal), json<SearchResults>);
  }

  decide(jobId: string, decision: Decision): Promise<void> {
    return this.call(`/jobs/${encodeURIComponent(jobId)}/decision`, sending("POST", decision), nothing);
  }

  /** Without a project, all of the user's. */
  conversations(projectId?: string, before?: string): Promise<ConversationList> {
    const query = new URLSearchParams({ ...(projectId && { projectId }), ...(before && { before }) });
    return this.query<ConversationList>(`/conversations?${query.toString()}`);
  }

  conversation(id: string): Promise<Conversation> {
    return this.query<Conversation>(`/conversations/${encodeURIComponent(id)}`);
  }

  deleteConversation(id: string): Promise<void> {
    const init = { method: "DELETE", signal: AbortSignal.timeout(QUERY_TIMEOUT_MS) };
    return this.call(`/conversations/${encodeURIComponent(id)}`, init, nothing);
  }

  contextChoices(projectId: string): Promise<ContextChoices> {
    return this.query<ContextChoices>(`/projects/${encodeURIComponent(projectId)}/context`);
  }

  chooseContext(projectId: string, choices: ContextChoices): Promise<void> {
    return this.call(`/projects/${encodeURIComponent(projectId)}/context`, sending("PUT", choices), nothing);
  }

  private query<T>(route: string): Promise<T> {
    return this.call(route, { signal: AbortSignal.timeout(QUERY_TIMEOUT_MS) }, json<T>);
  }

  private stream<T>(
    route: string,
    request: object,
    signal: AbortSignal,
    read: (body: AsyncIterable<Uint8Array>) => Promise<T>,
  ): Promise<T> {
    const init = sending("POST", request, signal);
    init.headers = { ...init.headers, accept: "text/event-stream" };
    return this.call(route, init, (response) => read(response.body ?? new Blob([]).stream()));
  }

  private async call<T>(route: string, init: Init, read: (response: Response) => Promise<T>): Promise<T> {
    const { url, token, ca } = await readConnection(this.env, this.store);
    try {
      const headers = {
        ...init.headers,
        authorization: `Bearer ${token}`,
        "pantheon-protocol": PROTOCOL_REVISION,
      };
      const response = await send(url + route, { ...init, headers }, ca);
      if (response.ok) return await read(response);
      throw failureFrom(await response.text(), `${url} answered with HTTP status ${response.status}.`);
    } catch (error) {
      throw error instanceof Failure ? error : unreachable(url, error);
    }
  }
}

function sending(method: string, body: object, signal = AbortSignal.timeout(QUERY_TIMEOUT_MS)): Init {
  return { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body), signal };
}

function json<T>(response: Response): Promise<T> {
  return response.json() as Promise<T>;
}

/** An unread body would keep its connection. */
async function nothing(response: Response): Promise<void> {
  await response.arrayBuffer();
}
