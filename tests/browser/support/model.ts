import assert from "node:assert/strict";
import { eventually } from "./wait.ts";

/** One reply of the scripted model; see tests/scripted-model. */
export interface Step {
  text?: string;
  tools?: { name: string; input: Record<string, unknown> }[];
  stopReason?: string;
  status?: number;
  message?: string;
  holdAfter?: number;
  cutAfter?: number;
  delayMs?: number;
  usage?: { input_tokens: number; output_tokens: number };
  whenHeard?: string;
  then?: Step;
}

export interface HeardRequest {
  path: string;
  body: unknown;
  /** The client hung up before the reply's end. */
  disconnected: boolean;
  /** When a streamed reply began, as `Date.now` counts. */
  began: number;
}

/** A client for the scripted model's control routes. */
export class ScriptedModel {
  constructor(readonly url: string) {}

  /** Replaces the script and forgets the requests so far. */
  async script(...steps: Step[]): Promise<void> {
    await this.call("PUT", "/_script", JSON.stringify(steps));
  }

  /** Lets held replies go on. */
  async release(): Promise<void> {
    await this.call("POST", "/_release");
  }

  async requests(): Promise<HeardRequest[]> {
    return JSON.parse(await this.call("GET", "/_requests")) as HeardRequest[];
  }

  /** Every string in the latest request's body, once there is one. */
  heard(): Promise<string> {
    return eventually(async () => {
      const latest = (await this.requests()).at(-1);
      assert.ok(latest, "the model was not called");
      return strings(latest.body).join("\n");
    });
  }

  async waitForHangUp(): Promise<void> {
    await eventually(async () => {
      assert.ok((await this.requests()).at(-1)?.disconnected, "the model is still being listened to");
    });
  }

  private async call(method: string, route: string, body?: string): Promise<string> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(this.url + route, { method, headers, body });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route}: ${response.status} ${text}`);
    return text;
  }
}

function strings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(strings) : [];
}
