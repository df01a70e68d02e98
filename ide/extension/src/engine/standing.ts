import { Failure, messageOf } from "../failure.ts";
import type { Engine } from "./client.ts";
import { SIGNED_OUT } from "./connection.ts";
import type { EngineStatus } from "./types.ts";

export interface Standing {
  state:
    | "connecting"
    | "ready"
    | "rate limited"
    | "no model key"
    | "unreachable"
    | "signed out"
    | "token refused"
    | "update needed";
  /** A sentence or two, with the next step if something is wrong. */
  detail: string;
  /** The engine wants no request before that. */
  retryAfterSecs?: number;
  /** Absent while the engine does not complete code. */
  completionModel?: string;
}

export function standingOf(engine: Engine): Promise<Standing> {
  return engine.status().then(fromStatus).catch(fromError);
}

function fromStatus({ version, user, model, completionModel, checks }: EngineStatus): Standing {
  if (model) {
    // The other checks are for an admin, and `gods doctor` has them.
    const expiry = checks.find(({ name, state }) => name === "token" && state !== "ok");
    const sentences = [
      `Engine ${version}, model ${model}, signed in as ${user}.`,
      expiry?.detail,
      expiry?.hint,
    ];
    return {
      state: "ready",
      detail: sentences.filter(Boolean).join(" "),
      ...(completionModel && { completionModel }),
    };
  }
  const check = checks.find(({ name }) => name === "model");
  const detail = [check?.detail ?? "The engine has no model key.", check?.hint].filter(Boolean).join(" ");
  return { state: "no model key", detail };
}

function fromError(error: unknown): Standing {
  const detail = messageOf(error);
  const { code, retryAfterSecs } = error instanceof Failure ? error : {};
  if (code === "rate_limited") return { state: "rate limited", detail, retryAfterSecs };
  if (code === SIGNED_OUT) return { state: "signed out", detail };
  if (code === "unauthorized") return { state: "token refused", detail };
  if (code === "incompatible_client") return { state: "update needed", detail };
  return { state: "unreachable", detail };
}
