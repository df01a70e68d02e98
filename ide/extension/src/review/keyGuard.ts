import * as vscode from "vscode";

/** Longer than the pause before a held key repeats. */
const QUIET_MS = 800;

/**
 * Swallows the review's keys while a diff gives way to another editor, and until they have come to rest.
 * In a file they edit: one Ctrl+Backspace too many would delete the code that is still selected there.
 */
export class KeyGuard implements vscode.Disposable {
  private handovers = 0;
  private timer: NodeJS.Timeout | undefined;

  async during(handover: () => Promise<void>): Promise<void> {
    this.handovers++;
    try {
      await publish(true);
      await handover();
    } finally {
      this.handovers--;
      this.prolong();
    }
  }

  prolong(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.lift(), QUIET_MS);
  }

  lift(): void {
    if (this.handovers === 0) void publish(false);
  }

  dispose(): void {
    clearTimeout(this.timer);
  }
}

async function publish(raised: boolean): Promise<void> {
  await vscode.commands.executeCommand("setContext", "pantheon.keysGuarded", raised);
}
