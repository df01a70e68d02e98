import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { built, claude } from "./installation.ts";
import { ScriptedModel } from "./model.ts";
import { freeAddress, Service } from "./service.ts";

/** An engine with its admin page on, the scripted model, and a remote. */
export class AdminScene {
  private readonly folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "pantheon-admin-")));
  private readonly remote = path.join(this.folder, "shop");
  readonly repoUrl = `file://${this.remote}`;
  private readonly services: Service[] = [];
  private engine: Service | undefined;
  private proxy: https.Server | undefined;
  private readonly env: Record<string, string>;

  private constructor(
    readonly model: ScriptedModel,
    readonly apiUrl: string,
    readonly adminUrl: string,
  ) {
    this.env = {
      PATH: process.env.PATH ?? "",
      HOME: this.folder,
      PANTHEON_LISTEN: new URL(apiUrl).host,
      PANTHEON_ADMIN_LISTEN: new URL(adminUrl).host,
      PANTHEON_DATA_DIR: path.join(this.folder, "engine"),
      PANTHEON_PROMPTS_DIR: path.join(this.folder, "prompts"),
      PANTHEON_CLAUDE_BIN: claude(),
      PANTHEON_WARM_AGENTS: "0",
      PANTHEON_EDIT_BACKEND: "anthropic",
      PANTHEON_MODEL_URL: model.url,
      PANTHEON_MODEL_KEY: "dummy-key",
      PANTHEON_MODEL: "claude-scripted",
      PANTHEON_PRICES: "claude-scripted=3/15",
      PANTHEON_REPOS: this.repoUrl,
      PANTHEON_USER_JOBS_PER_MINUTE: "1000",
    };
  }

  static async plan(): Promise<AdminScene> {
    const url = async (): Promise<string> => `http://${await freeAddress()}`;
    return new AdminScene(new ScriptedModel(await url()), await url(), await url());
  }

  /** `files` are by their path below `shop/`, the remote, and `prompts/`. */
  async start(files: Record<string, string>): Promise<void> {
    for (const [name, text] of Object.entries(files)) this.write(name, text);
    this.write(".gitconfig", "[user]\nname = Developer\nemail = developer@example.test\n");
    for (const words of ["init -b main", "add .", "commit -m Start", "config core.bare true"])
      this.run("git", "-C", this.remote, ...words.split(" "));
    const model = new Service(built("scripted-model"), ["--listen", new URL(this.model.url).host], {});
    this.services.push(model);
    await model.waitUntilServing(`${this.model.url}/_requests`);
    await this.startEngine();
  }

  async startEngine(): Promise<void> {
    this.engine = new Service(built("pantheon-engine"), ["serve"], this.env);
    this.services.push(this.engine);
    await this.engine.waitUntilServing(`${this.adminUrl}/admin.css`);
  }

  async stopEngine(): Promise<void> {
    await this.engine?.stop();
  }

  /** Gives its port. It rewrites `Host`, and adds no header of its own. */
  async startTlsProxy(): Promise<number> {
    const flags = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy -keyout -";
    const pem = this.run("openssl", "req", ...flags.split(" "));
    this.proxy = https.createServer({ key: pem, cert: pem }, (request, response) => {
      const headers = { ...request.headers, host: new URL(this.adminUrl).host };
      const onward = http.request(this.adminUrl + (request.url ?? ""), { method: request.method, headers });
      onward.on("response", (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
      );
      request.pipe(onward.on("error", () => response.destroy()));
    });
    await once(this.proxy.listen(0, "127.0.0.1"), "listening");
    return (this.proxy.address() as AddressInfo).port;
  }

  /** Runs a subcommand of the engine. */
  admin(...words: string[]): string {
    return this.run(built("pantheon-engine"), ...words);
  }

  /** Calls the API, and gives the id of the job in its answer. */
  async post(token: string, route: string, body: object): Promise<string> {
    const headers = { authorization: `Bearer ${token}`, prefer: "respond-async" };
    const response = await fetch(this.apiUrl + route, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text ? (JSON.parse(text) as { jobId: string }).jobId : "";
  }

  write(name: string, text: string): void {
    const file = path.join(this.folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }

  /** Gives all that the programs have printed. */
  async stop(): Promise<string> {
    this.proxy?.close().closeAllConnections();
    await Promise.all(this.services.map((service) => service.stop()));
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    return this.services.map(({ output }) => output).join("\n");
  }

  private run(program: string, ...args: string[]): string {
    return execFileSync(program, args, { env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }
}
