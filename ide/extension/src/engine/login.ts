import { readFile, stat } from "node:fs/promises";
import path from "node:path";
import { Failure, messageOf } from "../failure.ts";

/** What `gods login` keeps. Only gods writes it, so the editor, the terminal and git are signed in together. */
export interface Login {
  url: string;
  /** The file of the engine's private CA. */
  ca?: string;
  token?: string;
  inSecretStore?: boolean;
  /** Changes with each sign-in. */
  stamp: string;
}

export async function readLogin({ XDG_CONFIG_HOME, HOME }: NodeJS.ProcessEnv): Promise<Login | undefined> {
  const folder = path.isAbsolute(XDG_CONFIG_HOME ?? "")
    ? XDG_CONFIG_HOME
    : HOME && path.join(HOME, ".config");
  if (!folder) return undefined;
  const file = path.join(folder, "pantheon/login.json");
  try {
    const { ino, mtimeMs } = await stat(file);
    return { ...parse(await readFile(file, "utf8")), stamp: `${ino}:${mtimeMs}` };
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw new Failure(`${file} cannot be read (${messageOf(error)}).`, "Sign in again.", "unauthorized");
  }
}

function parse(text: string): Omit<Login, "stamp"> {
  try {
    const login = JSON.parse(text.trim()) as Omit<Login, "stamp">;
    if ([login.url, login.ca ?? "", login.token ?? ""].every((field) => typeof field === "string"))
      return login;
  } catch {
    // The parser's own words could quote the token.
  }
  throw new Error("it is damaged");
}
