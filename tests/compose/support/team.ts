import assert from "node:assert/strict";
import fs from "node:fs";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { Docker } from "./docker.ts";
import { attempt, type Outcome, run, type RunOptions } from "./run.ts";
import type { Container, Stack } from "./stack.ts";

export const DOMAIN = "team.test";

interface Call {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** deploy/team in the admin's clone, and its hosts as another machine sees them. */
export class Team {
  /** What clients trust. */
  ca = "";
  /** The last that the script printed for each developer. */
  readonly passwords = new Map<string, string>();

  constructor(
    private readonly docker: Docker,
    private readonly stack: Stack,
  ) {}

  url(host: string): string {
    return `https://${host}.${DOMAIN}:${this.stack.port}`;
  }

  /** Gives the clone the tests' additions, in the way that an admin would add their own. */
  addOverrides(): void {
    const file = path.join(import.meta.dirname, "override.yml");
    fs.copyFileSync(file, this.stack.path("docker-compose.override.yml"));
  }

  /** Runs the script, from another folder than the clone's. */
  run(...args: string[]): Promise<string> {
    return run(this.stack.path("deploy/team/team"), args, this.options());
  }

  attempt(...args: string[]): Promise<Outcome> {
    return attempt(this.stack.path("deploy/team/team"), args, this.options());
  }

  /** Runs a line of shell, in which `team` is the script. */
  shell(line: string): Promise<string> {
    const script = `team() { "$0" "$@"; }; ${line}`;
    return run(
      "bash",
      ["--norc", "-euo", "pipefail", "-c", script, this.stack.path("deploy/team/team")],
      this.options(),
    );
  }

  /** Runs a command that prints a developer's address and new password. */
  async giveLogin(command: string, name: string, ...options: string[]): Promise<string> {
    const output = await this.run(command, name, ...options);
    assert.ok(output.includes(this.url(name)), output);
    const password = /Password: ([0-9a-f]{32})$/.exec(output)?.[1];
    assert.ok(password, output);
    this.passwords.set(name, password);
    return output;
  }

  password(name: string): string {
    return this.passwords.get(name) ?? assert.fail(`${name} was never given a password`);
  }

  /** Runs a script as a developer, in their sample project, and gives both of its outputs. */
  as(name: string, script: string): Promise<string> {
    const command = ["ide-shell", "bash", "-euc", `exec 2>&1; cd sample; ${script}`];
    return this.docker.run(["exec", `pantheon_ide_${name}`, ...command]);
  }

  token(name: string): Promise<string> {
    return this.as(name, 'cat "$PANTHEON_TOKEN_FILE"');
  }

  async inspect(container: string): Promise<Container> {
    return JSON.parse(await this.docker.run(["inspect", "--format={{json .}}", container])) as Container;
  }

  /** Gives the reply as soon as its head is there. */
  open(host: string, route: string, { method, headers, body }: Call = {}): Promise<IncomingMessage> {
    const name = `${host}.${DOMAIN}`;
    return new Promise((resolve, reject) => {
      const to = { host: "127.0.0.1", port: this.stack.port, servername: name, ca: this.ca, agent: false };
      https
        .request({ ...to, method, path: route, headers: { host: `${name}:${to.port}`, ...headers } }, resolve)
        .on("error", reject)
        .end(body);
    });
  }

  async call(host: string, route: string, call?: Call): Promise<{ status?: number; body: string }> {
    const reply = await this.open(host, route, call);
    return { status: reply.statusCode, body: await text(reply) };
  }

  /** Whether the API takes a token. */
  async accepts(token: string): Promise<boolean> {
    const { status } = await this.call("api", "/commands", { headers: { authorization: `Bearer ${token}` } });
    assert.ok(status === 200 || status === 401, `The API answered ${String(status)}`);
    return status === 200;
  }

  /** Gives the session's `Set-Cookie`, if the password is right. */
  async logIn(name: string, password = this.password(name)): Promise<string | undefined> {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const reply = await this.open(name, "/login", { method: "POST", headers, body: `password=${password}` });
    await text(reply);
    return reply.headers["set-cookie"]?.[0];
  }

  /** Runs a script on a machine that has `gods`, git and the CA's file, and reaches only the published port. */
  onLaptop(script: string, input: string): Promise<string> {
    fs.writeFileSync(this.docker.path("ca.pem"), this.ca);
    const flags = [
      ...["--rm", "--interactive", "--network=host", `--add-host=api.${DOMAIN}:127.0.0.1`],
      ...["--user=coder", `--volume=${this.docker.path("ca.pem")}:/ca.pem:ro`, "--entrypoint=bash"],
    ];
    return this.docker.run(["run", ...flags, "pantheon-test/ide", "-euc", `exec 2>&1; ${script}`], { input });
  }

  private options(): RunOptions {
    return { cwd: this.docker.folder, env: { ...this.docker.env, ...this.stack.variables() } };
  }
}
