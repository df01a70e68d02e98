import { readFile } from "node:fs/promises";
import { Failure, messageOf } from "../failure.ts";
import { type Login, readLogin } from "./login.ts";

const DEFAULT_URL = "http://127.0.0.1:7420";
/** The code of a failure for want of any token. */
export const SIGNED_OUT = "signed_out";

export interface Connection {
  /** Without a final slash. */
  url: string;
  token: string;
  /** The engine's private CA, as PEM text. */
  ca?: string;
}

/** Gives the token of a login that keeps it in the system's secret store. */
export interface SecretStore {
  tokenOf(login: Login): Promise<string>;
}

/**
 * Reads the engine's address and the token afresh, so that a renewed token file or a new login takes effect
 * at once. As in gods, variables win over the login, and its token and CA go only with its own address.
 * A token from a variable takes no address from the login.
 * None is a setting: a repository's settings could then send the token elsewhere.
 */
export async function readConnection(env: NodeJS.ProcessEnv, store?: SecretStore): Promise<Connection> {
  const named = variable(env, "PANTHEON_URL");
  const kept = await loginInUse(env);
  const url = parseUrl(named ?? kept?.url ?? DEFAULT_URL);
  if (!url) {
    const hint = `It must be an http or https address without a login, such as ${DEFAULT_URL}.`;
    const source = named ? "PANTHEON_URL" : "The address of your login";
    throw new Failure(`${source} is not the address of an engine.`, hint, "engine_unreachable");
  }
  const login = kept && parseUrl(kept.url) === url ? kept : undefined;
  const token =
    (await givenToken(env)) ?? (login?.inSecretStore ? await store?.tokenOf(login) : login?.token);
  if (token === undefined) {
    const hint = "Sign in with a token from your admin, or set PANTHEON_TOKEN or PANTHEON_TOKEN_FILE.";
    throw new Failure(`You are not signed in to Pantheon${named ? ` at ${url}` : ""}.`, hint, SIGNED_OUT);
  }
  // Checked here because fetch would quote a malformed token in its error.
  if (!/^[!-~]+$/.test(token)) throw badToken("The Pantheon token is empty or is not a single word.");
  return { url, token, ...(login?.ca && { ca: await readCa(login.ca) }) };
}

/** An empty variable counts as unset. */
export function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = env[name]?.trim();
  return value === "" ? undefined : value;
}

/** The variable that wins over a login's token, if one is set. */
export function tokenVariable(env: NodeJS.ProcessEnv): string | undefined {
  return ["PANTHEON_TOKEN", "PANTHEON_TOKEN_FILE"].find((name) => variable(env, name));
}

/** An engine's address without a final slash, if the text is one. */
export function parseUrl(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) return undefined;
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** Whether others could read what is sent to this address. */
export function isExposed(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Beside a token variable, a login can only give a CA for PANTHEON_URL, and is done without if unreadable. */
async function loginInUse(env: NodeJS.ProcessEnv): Promise<Login | undefined> {
  if (!tokenVariable(env)) return readLogin(env);
  return variable(env, "PANTHEON_URL") ? readLogin(env).catch(() => undefined) : undefined;
}

async function givenToken(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const [token, file] = [variable(env, "PANTHEON_TOKEN"), variable(env, "PANTHEON_TOKEN_FILE")];
  if (token !== undefined || file === undefined) return token;
  try {
    return (await readFile(file, "utf8")).trim();
  } catch (error) {
    throw badToken(`PANTHEON_TOKEN_FILE cannot be read (${messageOf(error)}).`);
  }
}

function readCa(file: string): Promise<string> {
  return readFile(file, "utf8").catch((error: unknown) => {
    const detail = `The engine's CA cannot be read (${messageOf(error)}).`;
    throw new Failure(detail, "Sign in again.", "unauthorized");
  });
}

function badToken(detail: string): Failure {
  const hint =
    "Give it one from `pantheon-engine token create USER`, in PANTHEON_TOKEN or PANTHEON_TOKEN_FILE.";
  return new Failure(detail, hint, "unauthorized");
}
