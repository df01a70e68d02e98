import path from "node:path";
import * as vscode from "vscode";
import { variable } from "../engine/connection.ts";
import { Failure } from "../failure.ts";
import { installBundled } from "./bundled.ts";

let bundled: string | undefined;

/** Makes the package's own gods the default, and the last on the terminals' PATH. */
export async function adoptBundledGods(context: vscode.ExtensionContext): Promise<void> {
  const terminals = context.environmentVariableCollection;
  bundled = await installBundled(context.extensionPath, context.globalStorageUri.fsPath);
  // A login shell sets PATH anew, before its integration runs.
  const when = { applyAtProcessCreation: true, applyAtShellIntegration: true };
  if (bundled) terminals.append("PATH", path.delimiter + path.dirname(bundled), when);
  else terminals.clear();
}

/** The setting has machine scope: a repository must not choose the program that is handed the token. */
export function findGods(): string {
  const setting = vscode.workspace.getConfiguration("pantheon").get<string>("godsPath", "");
  return variable(process.env, "PANTHEON_GODS_BIN") ?? (setting || (bundled ?? "gods"));
}

/** `gods` runs git, and so whatever a repository's own configuration names. */
export function requireTrust(): void {
  if (vscode.workspace.isTrusted) return;
  throw new Failure("This runs git in the folder, which is not trusted.", "Run Manage Workspace Trust.");
}
