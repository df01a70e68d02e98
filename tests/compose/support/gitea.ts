import assert from "node:assert/strict";
import { eventually } from "../../browser/support/wait.ts";
import type { Stack } from "./stack.ts";

/** The Gitea of override.yml, which only the engine can reach. */
export class Gitea {
  static readonly REPOSITORY = "http://gitea.test:3000/acme/shop.git";
  token = "";

  constructor(private readonly stack: Stack) {}

  /** Makes an account, its token, and a private repository with a README. */
  async populate(): Promise<void> {
    await this.answers();
    const admin = (line: string) => this.stack.exec("gitea", ["gitea", "admin", "user", ...line.split(" ")]);
    await admin(
      "create --username acme --random-password --email acme@example.test --must-change-password=false",
    );
    this.token = await admin("generate-access-token --username acme --scopes all --raw");
    await this.call("user/repos", { name: "shop", private: true, auto_init: true, default_branch: "main" });
  }

  async answers(): Promise<void> {
    const url = `http://${await this.stack.address("gitea")}:3000/api/healthz`;
    await eventually(async () => assert.ok((await fetch(url)).ok));
  }

  async tip(): Promise<{ sha: string; commit: { author: { name: string; email: string } } }> {
    return this.call("repos/acme/shop/git/commits/main");
  }

  pullRequests(): Promise<
    { state: string; html_url: string; head: { sha: string }; base: { ref: string } }[]
  > {
    return this.call("repos/acme/shop/pulls");
  }

  /** A GET, or with a body a POST. */
  async call<T>(route: string, body?: object): Promise<T> {
    const response = await fetch(`http://${await this.stack.address("gitea")}:3000/api/v1/${route}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `token ${this.token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${route}: ${response.status} ${text}`);
    return JSON.parse(text) as T;
  }
}
