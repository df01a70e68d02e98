import * as vscode from "vscode";
import type { Ctx } from "../ctx.ts";
import { inform } from "../ui/notify.ts";
import { apply } from "./apply.ts";
import { reportDecision } from "./decision.ts";
import { accepted, firstVerdict, type JudgedHunk, nextHunk, pending, undecided, wanted } from "./hunks.ts";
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
  void reportDecision(ctx, review.proposal, 0);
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
  if (!review.ready || !hunk || !hunks.includes(hunk) || !undecided(hunk)) return;
  hunk.verdict = verdict;
  const decided = hunks.indexOf(hunk);
  // The keys do not move on to a flagged hunk by themselves: one press too many would accept it.
  const next = nextHunk(hunks, pending, decided, 1);
  review.current = next ?? decided;
  await ctx.reviews.save(review);
  if (hunks.some(undecided)) reveal(review, next ?? hunks.findIndex(undecided));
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
  review.current = nextHunk(review.proposal.hunks, undecided, review.current, step) ?? review.current;
  ctx.reviews.changed(review);
  reveal(review);
}

export function reveal(review: Review, hunk = review.current): void {
  const [editor, span] = [review.editor(), review.hunkSpans("proposed")[hunk]];
  if (!editor || !span) return;
  editor.selection = new vscode.Selection(span.start, 0, span.start, 0);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
