import * as vscode from "vscode";
import type { Ctx } from "../ctx.ts";
import { inform } from "../ui/notify.ts";
import { apply } from "./apply.ts";
import { accepted, firstVerdict, type JudgedHunk, nextUndecided, undecided, wanted } from "./hunks.ts";
import type { Review } from "./review.ts";

/** Applies every hunk but those that are rejected or flagged. */
export async function accept(ctx: Ctx, review: Review): Promise<void> {
  if (!review.ready) return;
  if (review.proposal.hunks.some(wanted)) await apply(ctx, review, wanted);
  else
    void inform(
      "Every hunk is rejected, so there is nothing to apply. Accept a hunk, or reject the proposal.",
    );
}

/** Applies only the hunks that were accepted one by one. */
export async function rejectRest(ctx: Ctx, review: Review): Promise<void> {
  if (!review.ready) return;
  await (review.proposal.hunks.some(accepted) ? apply(ctx, review, accepted) : reject(ctx, review));
}

export async function reject(ctx: Ctx, review: Review): Promise<void> {
  if (!review.ready) return;
  ctx.log.info(`${review.proposal.request.command}: rejected`);
  await ctx.reviews.discard(review);
}

/** Decides a hunk, by default the current one. Deciding the last one ends the review. */
export async function decideHunk(
  ctx: Ctx,
  review: Review,
  verdict: "accepted" | "rejected",
  hunk = review.proposal.hunks[review.current],
): Promise<void> {
  const { hunks } = review.proposal;
  if (!review.ready || !hunk || !hunks.includes(hunk)) return;
  hunk.verdict = verdict;
  const next = nextUndecided(hunks, hunks.indexOf(hunk), 1);
  review.current = next ?? review.current;
  await ctx.reviews.save(review);
  if (hunks.some(undecided)) revealCurrent(review);
  else await rejectRest(ctx, review);
}

export async function restoreHunk(ctx: Ctx, review: Review, hunk?: JudgedHunk): Promise<void> {
  const { hunks } = review.proposal;
  if (!review.ready || !hunk || !hunks.includes(hunk)) return;
  hunk.verdict = firstVerdict(hunk);
  review.current = hunks.indexOf(hunk);
  await ctx.reviews.save(review);
}

export function goToHunk(ctx: Ctx, review: Review, step: 1 | -1): void {
  if (!review.ready) return;
  review.current = nextUndecided(review.proposal.hunks, review.current, step) ?? review.current;
  ctx.reviews.changed(review);
  revealCurrent(review);
}

export function revealCurrent(review: Review): void {
  const [editor, span] = [review.editor(), review.hunkSpans("proposed")[review.current]];
  if (!editor || !span) return;
  editor.selection = new vscode.Selection(span.start, 0, span.start, 0);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
