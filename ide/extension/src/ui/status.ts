import * as vscode from "vscode";
import type { Engine } from "../engine/client.ts";
import { type Standing, standingOf } from "../engine/standing.ts";

const POLL_MS = { ready: 60_000, troubled: 5_000 };

/** The status bar item that tells how the engine stands. */
export class Status implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("engine", vscode.StatusBarAlignment.Right, -2);
  private standing: Standing = { state: "connecting", detail: "Connecting to the engine." };
  private running = 0;
  /** Counts checks, so that a slow answer cannot overwrite a later one. */
  private checks = 0;
  private readonly checked = new vscode.EventEmitter<void>();
  readonly onDidCheck = this.checked.event;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.item.name = "Pantheon";
    this.draw();
    this.item.show();
    void this.check();
  }

  /** The state in a sentence or two, with the next step if something is wrong. */
  get detail(): string {
    return this.standing.detail;
  }

  /** The engine answers and takes the token, with or without a model. */
  get isReachable(): boolean {
    return ["ready", "no model key"].includes(this.standing.state);
  }

  get isSignedOut(): boolean {
    return this.standing.state === "signed out";
  }

  get completionModel(): string | undefined {
    return this.standing.completionModel;
  }

  /** Shows "working" until the work is over. */
  async during<T>(work: Promise<T>): Promise<T> {
    this.running++;
    this.draw();
    try {
      return await work;
    } finally {
      this.running--;
      this.draw();
      if (this.standing.state !== "ready") void this.check();
    }
  }

  async check(): Promise<void> {
    const check = ++this.checks;
    clearTimeout(this.timer);
    const standing = await standingOf(this.engine);
    if (check !== this.checks) return;
    if (standing.detail !== this.standing.detail) this.log.info(standing.detail);
    this.standing = standing;
    this.draw();
    this.checked.fire();
    const delay = standing.state === "ready" ? POLL_MS.ready : POLL_MS.troubled;
    this.timer = setTimeout(() => void this.check(), Math.max(delay, (standing.retryAfterSecs ?? 0) * 1000));
  }

  dispose(): void {
    this.checks++;
    clearTimeout(this.timer);
    this.checked.dispose();
    this.item.dispose();
  }

  private draw(): void {
    const state = this.running > 0 ? "working" : this.standing.state;
    const { icon, background } = LOOKS[state];
    this.item.text = `$(${icon}) Pantheon: ${state}`;
    this.item.command = this.isSignedOut ? "pantheon.signIn" : "pantheon.menu";
    this.item.tooltip = this.standing.detail;
    this.item.backgroundColor = background ? new vscode.ThemeColor(`statusBarItem.${background}`) : undefined;
  }
}

const LOOKS: Record<Standing["state"] | "working", { icon: string; background?: string }> = {
  connecting: { icon: "loading~spin" },
  working: { icon: "loading~spin" },
  ready: { icon: "sparkle" },
  "rate limited": { icon: "watch" },
  "no model key": { icon: "key", background: "warningBackground" },
  unreachable: { icon: "debug-disconnect", background: "errorBackground" },
  "signed out": { icon: "account", background: "warningBackground" },
  "token refused": { icon: "lock", background: "errorBackground" },
  "update needed": { icon: "versions", background: "errorBackground" },
};
