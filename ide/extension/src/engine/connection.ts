import { readFile } from "node:fs/promises";
import { Failure, messageOf } from "../failure.ts";

const DEFAULT_URL = "http://127.0.0.1:7420";

export interface Connection {
  /** Without a final slash. */
  url: string;
  token: string;
}

/**
 * Reads the engine's address and the token afresh, so that a renewed token file takes effect at once.
 * Neither is a setting: a repository's settings could then send the token elsewhere.
 */
export async function readConnection(env: NodeJS.ProcessEnv): Promise<Connection> {
  return { url: readUrl(env), token: await readToken(env) };
}

/** An empty variable counts as unset. */
export function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = env[name]?.trim();
  return value === "" ? undefined : value;
}

function readUrl(env: NodeJS.ProcessEnv): string {
  const text = variable(env, "PANTHEON_URL") ?? DEFAULT_URL;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    const hint = `Set it to an http or https address without a login, such as ${DEFAULT_URL}.`;
    throw new Failure("PANTHEON_URL is not the address of an engine.", hint, "engine_unreachable");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

async function readToken(env: NodeJS.ProcessEnv): Promise<string> {
  const token = variable(env, "PANTHEON_TOKEN") ?? (await readTokenFile(env));
  // Checked here because fetch would quote a malformed token in its error.
  if (!/^[!-~]+$/.test(token)) throw noToken("The Pantheon token is empty or is not a single word.");
  return token;
}

async function readTokenFile(env: NodeJS.ProcessEnv): Promise<string> {
  const file = variable(env, "PANTHEON_TOKEN_FILE");
  if (!file) throw noToken("The editor has no Pantheon token.");
  try {
    return (await readFile(file, "utf8")).trim();
  } catch (error) {
    throw noToken(`PANTHEON_TOKEN_FILE cannot be read (${messageOf(error)}).`);
  }
}

function noToken(detail: string): Failure {
  const hint =
    "Give it one from `pantheon-engine token create USER`, in PANTHEON_TOKEN or PANTHEON_TOKEN_FILE.";
  return new Failure(detail, hint, "unauthorized");
}
