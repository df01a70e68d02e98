import { isUtf8 } from "node:buffer";
import path from "node:path";
import * as vscode from "vscode";
import { Failure } from "../failure.ts";
import { hasMixedEndings } from "../text/lines.ts";

/** Finds what the editor hides about a file's bytes, and refuses a file that saving would damage. */
export async function inspectDisk(document: vscode.TextDocument): Promise<{ mixedEndings: boolean }> {
  const { uri, encoding, isUntitled } = document;
  const bytes = isUntitled
    ? undefined
    : await vscode.workspace.fs.readFile(uri).then(undefined, () => undefined);
  if (!bytes) return { mixedEndings: false };
  const utf8 = encoding.startsWith("utf8");
  const text = utf8 ? new TextDecoder().decode(bytes) : await vscode.workspace.decode(bytes, { encoding });
  if (utf8 ? !isUtf8(bytes) : text.includes("\ufffd")) {
    throw new Failure(
      `${path.posix.basename(uri.path)} is not valid ${utf8 ? "UTF-8" : encoding}, so saving it would destroy some of its characters.`,
      "Click the encoding in the status bar, choose Reopen with Encoding, and run the command again.",
    );
  }
  return { mixedEndings: hasMixedEndings(text) };
}

export async function canEncode(text: string, encoding: string): Promise<boolean> {
  if (encoding.startsWith("utf")) return true;
  const bytes = await vscode.workspace.encode(text, { encoding });
  return (await vscode.workspace.decode(bytes, { encoding })) === text;
}
