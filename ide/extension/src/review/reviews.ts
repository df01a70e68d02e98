import * as vscode from "vscode";
import { KeyGuard } from "./keyGuard.ts";
import type { Proposal } from "./proposal.ts";
import { Review, SCHEME } from "./review.ts";
import type { ProposalStore } from "./store.ts";

/** The window's undecided proposals, whether their diffs are open or not. */
export class Reviews implements vscode.Disposable {
  private readonly byId = new Map<string, Review>();
  private readonly changes = new vscode.EventEmitter<Review>();
  readonly onDidChange = this.changes.event;
  readonly keyGuard = new KeyGuard();

  constructor(
    private readonly store: ProposalStore,
    saved: Proposal[],
  ) {
    for (const proposal of saved) this.add(proposal);
  }

  /** Oldest first. */
  all(): Review[] {
    return [...this.byId.values()];
  }

  /** The review that a document belongs to. */
  of(uri: vscode.Uri): Review | undefined {
    return uri.scheme === SCHEME ? this.byId.get(uri.authority) : undefined;
  }

  /** The review in the active tab. */
  active(): Review | undefined {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    return input instanceof vscode.TabInputTextDiff ? this.of(input.modified) : undefined;
  }

  add(proposal: Proposal): Review {
    const review = new Review(proposal);
    this.byId.set(proposal.id, review);
    return review;
  }

  /** Redraws a review. */
  changed(review: Review): void {
    this.changes.fire(review);
  }

  /** Stores a review's hunks and verdicts, and then redraws it: what the user sees survives a reload. */
  async save(review: Review): Promise<void> {
    if (this.byId.has(review.proposal.id)) await this.store.save(review.proposal);
    this.changed(review);
  }

  /** Ends a review for good. */
  async discard(review: Review): Promise<void> {
    this.byId.delete(review.proposal.id);
    review.writing?.stop.abort();
    await this.store.remove(review.proposal);
    await this.keyGuard.during(() => review.close());
    this.changed(review);
  }

  dispose(): void {
    for (const review of this.all()) review.writing?.stop.abort();
    this.changes.dispose();
    this.keyGuard.dispose();
  }
}
