import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { matching, visibleText } from "./text.ts";
import { eventually } from "./wait.ts";

/** The side-by-side diff of a proposal. */
export class Diff {
  readonly root: Locator;
  readonly left: Locator;
  readonly right: Locator;

  constructor(private readonly page: Page) {
    this.root = page.locator(".monaco-diff-editor.side-by-side");
    this.left = this.root.locator(".editor.original");
    this.right = this.root.locator(".editor.modified");
  }

  /** A button in the title bar. Accept appears once the model has finished. */
  button(name: "Accept" | "Reject" | "Reject Rest" | "Revise…" | "Cancel"): Locator {
    return this.page.locator(".editor-actions").getByRole("button", { name, exact: true });
  }

  /** A link above a hunk, such as "Reject hunk 2". A reopened diff first shows it as inert text. */
  lens(text: string): Locator {
    return this.right.locator(".codelens-decoration > a", { hasText: matching(text) });
  }

  /** Text among the links, such as "Writing…". */
  remark(text: string): Locator {
    return this.right.locator(".codelens-decoration", { hasText: matching(text) });
  }

  async waitForText(text: string): Promise<void> {
    await this.right
      .locator(".view-line", { hasText: matching(text) })
      .first()
      .waitFor();
  }

  /** Waits until the right side shows exactly this text, which must fit on the screen. */
  async expectProposed(text: string): Promise<void> {
    await eventually(async () => assert.equal(await visibleText(this.right), text));
  }

  async accept(): Promise<void> {
    await this.button("Accept").click();
    await this.closed();
  }

  async reject(): Promise<void> {
    await this.button("Reject").click();
    await this.closed();
  }

  async closed(): Promise<void> {
    await this.page.locator(".tabs-container .tab", { hasText: "(Pantheon)" }).waitFor({ state: "detached" });
    await this.root.waitFor({ state: "hidden" });
  }
}
