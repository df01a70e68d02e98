import * as vscode from "vscode";
import type { FlowReport } from "../engine/types.ts";
import { confirm } from "../ui/notify.ts";
import { describeFindings } from "./summary.ts";

/** The engine's `limits::REASON_BYTES`. */
const REASON_BYTES = 1024;

/** Asks why a stopped job's findings are no secrets, and whether to push them. Undefined if the user backs out. */
export async function askAllowance({ secrets = [], branch }: FlowReport): Promise<string | undefined> {
  const reason = await vscode.window.showInputBox({
    title: "Pantheon: Allow and Push",
    prompt: "Why is it no secret? Your reason goes into the audit log.",
    placeHolder: "A made-up key for the tests",
    ignoreFocusOut: true,
    validateInput: faultOf,
  });
  if (reason === undefined) return undefined;
  const question = `Push the commit as it is${branch ? `, to ${branch}` : ""}?`;
  const detail = `Whoever can read the repository will see ${describeFindings(secrets, 10)}.`;
  return (await confirm(question, detail, "Allow and Push")) ? reason.trim() : undefined;
}

function faultOf(reason: string): string | undefined {
  if (reason.trim() === "") return "This is required.";
  return Buffer.byteLength(reason.trim()) > REASON_BYTES ? "Say it in fewer words." : undefined;
}
