import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { eventually } from "./wait.ts";

/** The integrated terminal. Its text is in the page because ide/settings.json turns the GPU renderer off. */
export class Terminal {
  private readonly rows: Locator;

  constructor(private readonly page: Page) {
    this.rows = page.locator(".terminal-wrapper.active .xterm-rows > div");
  }

  /** Opens a new terminal and waits for its prompt. */
  async open(): Promise<void> {
    await this.page.keyboard.press("Control+Shift+Backquote");
    await this.waitFor(/[$#%]\s*$/);
    await this.page.locator(".terminal-wrapper.active .xterm-screen").click();
  }

  /** Types a line and presses Enter. */
  async enter(line: string): Promise<void> {
    await this.page.keyboard.type(line);
    await this.page.keyboard.press("Enter");
  }

  /** Waits until the screen matches, and gives its text. What was typed is on the screen too. */
  waitFor(pattern: RegExp, patienceMs?: number): Promise<string> {
    return eventually(async () => {
      const screen = (await this.rows.allTextContents()).join("\n").replaceAll("\u00a0", " ");
      assert.match(screen, pattern);
      return screen;
    }, patienceMs);
  }
}
