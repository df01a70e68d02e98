import { homedir } from "node:os";
import * as vscode from "vscode";
import type { Ctx } from "../ctx.ts";
import { isExposed, parseUrl, SIGNED_OUT, tokenVariable, variable } from "../engine/connection.ts";
import { readLogin } from "../engine/login.ts";
import { Failure } from "../failure.ts";
import { confirm, inform } from "../ui/notify.ts";
import { askGods } from "./gods.ts";

const TITLE = "Pantheon: Sign In";
const OFFERED = "signInOffered";

interface SignedIn {
  user: string;
  inSecretStore: boolean;
  place: string;
}

export async function signIn(ctx: Ctx): Promise<void> {
  requireNoTokenVariable();
  const url = await askForUrl();
  if (!url) return;
  const exposure = `${url} is plain HTTP, so your token and your code would cross the network readable.`;
  if (isExposed(url) && !(await confirm("Sign in without encryption?", exposure, "Sign In"))) return;
  const token = await vscode.window.showInputBox({
    title: TITLE,
    prompt: "The token that your admin gave you.",
    password: true,
    ignoreFocusOut: true,
  });
  const signedIn = token && (await logIn(ctx, url, token));
  if (!signedIn) return;
  // They name the projects of another engine or user.
  ctx.trees.forgetAll();
  await ctx.status.check();
  const place = signedIn.inSecretStore ? signedIn.place : `${signedIn.place}, which only you can read`;
  void inform(`Signed in to ${url} as ${signedIn.user}. The token is in ${place}.`, "OK");
}

export async function signOut(ctx: Ctx): Promise<void> {
  requireNoTokenVariable();
  const { changed } = await askGods<{ changed: boolean }>(["logout"]);
  await ctx.status.check();
  void inform(changed ? "Signed out, in gods and git too." : "You were not signed in.");
}

/** Once for an installation. After that, the status bar and each command offer it. */
export function offerSignIn({ status }: Ctx, state: vscode.Memento): vscode.Disposable {
  const firstCheck = status.onDidCheck(() => {
    firstCheck.dispose();
    if (!status.isSignedOut || state.get(OFFERED)) return;
    void state.update(OFFERED, true);
    void inform("Sign in to your team's engine to use Pantheon.", "Sign In").then(signInIfChosen);
  });
  return firstCheck;
}

export function signInIfChosen(choice: string | undefined): void {
  if (choice) void vscode.commands.executeCommand("pantheon.signIn");
}

export function isMendedBySignIn(error: unknown): boolean {
  if (!(error instanceof Failure) || tokenVariable(process.env)) return false;
  return error.code === SIGNED_OUT || error.code === "unauthorized";
}

function requireNoTokenVariable(): void {
  const name = tokenVariable(process.env);
  if (!name) return;
  const hint = "To use a login instead, start the editor without that variable.";
  throw new Failure(`This editor gets its token from ${name}.`, hint);
}

async function askForUrl(): Promise<string | undefined> {
  const named = variable(process.env, "PANTHEON_URL");
  const url = named && parseUrl(named);
  if (url) return url;
  const typed = await vscode.window.showInputBox({
    title: TITLE,
    prompt: "The engine's address.",
    placeHolder: "https://pantheon.example.com",
    value: (await readLogin(process.env).catch(() => undefined))?.url,
    ignoreFocusOut: true,
    validateInput: (text) =>
      parseUrl(text) ? undefined : "Give an https:// or http:// address, without a name or password in it.",
  });
  return typed && parseUrl(typed);
}

/** gods sends the token only once it trusts the engine. Undefined if the user backs out. */
async function logIn(ctx: Ctx, url: string, token: string, ca?: string): Promise<SignedIn | undefined> {
  try {
    return await ctx.status.during(
      askGods<SignedIn>(["login", ...(ca ? [`--ca=${ca}`] : []), "--", url], token),
    );
  } catch (error) {
    if (!(error instanceof Failure && error.hint?.includes("--ca FILE"))) throw error;
    const chosen = await askForCa(error.detail);
    return chosen === undefined ? undefined : logIn(ctx, url, token, chosen);
  }
}

async function askForCa(fault: string): Promise<string | undefined> {
  const detail = `${fault} Your admin has the CA's certificate, which will be trusted for this engine alone.`;
  if (!(await confirm("Does your team use a private CA?", detail, "Choose CA File…"))) return undefined;
  const options = {
    title: "The CA's certificate",
    openLabel: "Trust",
    defaultUri: vscode.Uri.file(homedir()),
  };
  return (await vscode.window.showOpenDialog(options))?.[0]?.fsPath;
}
