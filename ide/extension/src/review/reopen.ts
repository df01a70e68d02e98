import * as vscode from "vscode";
import type { Ctx } from "../ctx.ts";
import { describeSpan } from "../text/lines.ts";
import { count, plain } from "../text/plain.ts";
import { inform } from "../ui/notify.ts";
import type { Reviews } from "./reviews.ts";

export async function reopen(ctx: Ctx): Promise<void> {
  const choices = ctx.reviews
    .all()
    .reverse()
    .map((review) => ({
      label: plain(review.proposal.title),
      description: plain(`${review.proposal.request.filePath}, ${describeSpan(review.proposal.span)}`),
      review,
    }));
  if (choices.length === 0) {
    void inform("No proposal is waiting for review.");
    return;
  }
  const options = { title: "Pantheon: Reopen Proposal", matchOnDescription: true };
  const choice = choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, options);
  ctx.reviews.keyGuard.lift();
  await choice?.review.show();
}

/** A status bar item that leads back to undecided proposals. */
export function showWaiting(reviews: Reviews): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("proposals", vscode.StatusBarAlignment.Right, -1);
  item.name = "Pantheon Proposals";
  item.command = "pantheon.reopen";
  item.tooltip = "Reopen a proposal that is waiting for review";
  const update = (): void => {
    const waiting = reviews.all().filter(({ proposal }) => proposal.hunks.length > 0).length;
    item.text = `$(diff) ${count(waiting, "proposal")}`;
    if (waiting > 0) item.show();
    else item.hide();
  };
  update();
  return vscode.Disposable.from(item, reviews.onDidChange(update));
}
