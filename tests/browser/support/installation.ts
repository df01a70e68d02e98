import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { startCodeServer } from "./codeServer.ts";
import { ScriptedModel } from "./model.ts";
import { freeAddress, Service } from "./service.ts";

export const REPOSITORY = fileURLToPath(new URL("../../..", import.meta.url));
export const PASSWORD = "for-tests-only";
/** Saves and closes everything, so that the next test finds an empty workbench. */
export const TIDY_KEY = "F9";
/** The socket of a Docker engine with the tests' images, or empty. `cargo xtask test` starts one. */
export const DOCKER = process.env.PANTHEON_TEST_DOCKER ?? "";

const PROPOSALS = "ide/User/globalStorage/pantheon.pantheon";
const EXTRA_SETTINGS = {
  // Other programs' ports on this machine would raise notifications.
  "remote.autoForwardPorts": false,
  // A save action, which Accept must not run.
  "files.insertFinalNewline": true,
};
const TIDY_COMMANDS = [
  "workbench.action.closeQuickOpen",
  "workbench.action.files.saveFiles",
  "workbench.action.closeAllEditors",
  "workbench.action.closePanel",
  "notifications.clearAll",
];

/** The scripted model, the engine and code-server on this machine, around a project with a remote. */
export class Installation {
  readonly folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "pantheon-browser-")));
  readonly project = this.path("shop");
  readonly remote = this.path("remotes/shop.git");
  readonly tokenFile = this.path("token");
  private readonly services = new Map<"model" | "engine" | "ide", Service>();
  /** Built up from nothing, so that no key or setting of the developer's reaches a program under test. */
  private readonly env = { PATH: process.env.PATH ?? "", HOME: this.path("home"), LANG: "C.UTF-8" };
  private engineEnv: Record<string, string> = {};

  private constructor(
    readonly model: ScriptedModel,
    private readonly engineUrl: string,
    readonly ideUrl: string,
  ) {}

  static async plan(): Promise<Installation> {
    const url = async (): Promise<string> => `http://${await freeAddress()}`;
    return new Installation(new ScriptedModel(await url()), await url(), await url());
  }

  /** The engine starts without a model key. */
  async start(): Promise<void> {
    this.createProject();
    this.engineEnv = {
      ...this.env,
      PANTHEON_LISTEN: new URL(this.engineUrl).host,
      PANTHEON_DATA_DIR: this.path("engine"),
      PANTHEON_PROMPTS_DIR: path.join(REPOSITORY, "tests/browser/fixtures/prompts"),
      PANTHEON_CLAUDE_BIN: claude(),
      PANTHEON_MODEL_URL: this.model.url,
      PANTHEON_REPOS: `file://${this.remote}`,
      PANTHEON_IDE_TOKEN_FILE: this.tokenFile,
    };
    const model = new Service(built("scripted-model"), ["--listen", new URL(this.model.url).host], this.env);
    this.services.set("model", model);
    await Promise.all([model.waitUntilServing(`${this.model.url}/_requests`), this.startEngine()]);
    await this.startIde();
  }

  async startEngine(settings: Record<string, string> = {}): Promise<void> {
    const engine = new Service(built("pantheon-engine"), ["serve"], { ...this.engineEnv, ...settings });
    this.services.set("engine", engine);
    await engine.waitUntilServing(`${this.engineUrl}/healthz`);
  }

  async stopEngine(): Promise<void> {
    await this.services.get("engine")?.stop();
  }

  /** Restarts the engine with a sandbox, or without one again. */
  async setSandbox(socket: string): Promise<void> {
    await this.stopEngine();
    this.engineEnv.PANTHEON_SANDBOX = socket;
    await this.startEngine();
  }

  addModelKey(): void {
    execFileSync(built("pantheon-engine"), ["login"], {
      env: this.engineEnv,
      input: "dummy-key\n",
      stdio: "pipe",
    });
  }

  /** The audit log's entries of one kind, oldest first. */
  audited(event: string): Record<string, unknown>[] {
    const options = { env: this.engineEnv, encoding: "utf8", stdio: "pipe" } as const;
    return execFileSync(built("pantheon-engine"), ["audit", "export"], options)
      .split("\n")
      .filter(Boolean)
      .map((line) => (JSON.parse(line) as { entry: Record<string, unknown> }).entry)
      .filter((entry) => entry.event === event);
  }

  /** The text of every file in which the extension keeps a proposal. */
  storedProposals(): string[] {
    const folder = this.path(PROPOSALS);
    const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
    return names
      .filter((name) => name.endsWith(".json"))
      .map((name) => fs.readFileSync(path.join(folder, name), "utf8"));
  }

  forgetProposals(): void {
    fs.rmSync(this.path(PROPOSALS), { recursive: true, force: true });
  }

  git(folder: string, ...args: string[]): string {
    return execFileSync("git", args, { cwd: folder, env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  write(name: string, content: string | Buffer): string {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Stops everything, and leaves each program's output in `logs`. */
  async stop(logs: string): Promise<void> {
    await Promise.all([...this.services.values()].map((service) => service.stop()));
    for (const [name, { output }] of this.services) fs.writeFileSync(path.join(logs, `${name}.log`), output);
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private createProject(): void {
    this.write("home/.gitconfig", "[user]\nname = Developer\nemail = developer@example.test\n");
    fs.cpSync(path.join(REPOSITORY, "tests/browser/fixtures/shop"), this.project, { recursive: true });
    this.git(this.folder, "init", "--bare", "--initial-branch=main", this.remote);
    this.git(this.project, "init", "--initial-branch=main");
    this.write("shop/.git/info/exclude", "/scratch/\n");
    this.git(this.project, "add", ".");
    this.git(this.project, "commit", "--message=Start the shop");
    this.git(this.project, "remote", "add", "origin", `file://${this.remote}`);
    this.git(this.project, "push", "--set-upstream", "origin", "main");
  }

  private async startIde(): Promise<void> {
    const gods = built("gods");
    const shipped = JSON.parse(fs.readFileSync(path.join(REPOSITORY, "ide/settings.json"), "utf8")) as object;
    this.write("ide/User/settings.json", JSON.stringify({ ...shipped, ...EXTRA_SETTINGS }));
    const tidy = { key: TIDY_KEY, command: "runCommands", args: { commands: TIDY_COMMANDS } };
    this.write("ide/User/keybindings.json", JSON.stringify([tidy]));
    this.write("home/.bashrc", `PATH='${path.dirname(gods)}':$PATH\nPS1='$ '\n`);
    const env = {
      ...this.env,
      PANTHEON_URL: this.engineUrl,
      PANTHEON_TOKEN_FILE: this.tokenFile,
      PANTHEON_GODS_BIN: gods,
    };
    const extension = path.join(REPOSITORY, "ide/extension/dist/pantheon.vsix");
    const { folder, project, ideUrl: url } = this;
    const ide = startCodeServer({
      prefix: codeServer(),
      folder,
      url,
      password: PASSWORD,
      extension,
      project,
      env,
    });
    this.services.set("ide", ide);
    await ide.waitUntilServing(`${this.ideUrl}/healthz`);
  }
}

export function claude(): string {
  return tool("PANTHEON_TEST_CLAUDE", ".tools/claude/node_modules/@anthropic-ai/claude-code/bin/claude.exe");
}

export function codeServer(): string {
  return tool("PANTHEON_TEST_CODE_SERVER", ".tools/code-server");
}

export function built(program: string): string {
  const folder = process.env.PANTHEON_TEST_PROGRAMS ?? path.join(REPOSITORY, "target/debug");
  return existing(path.join(folder, program));
}

function tool(variable: string, fallback: string): string {
  const chosen = process.env[variable] ?? "";
  return existing(chosen || path.join(REPOSITORY, fallback));
}

function existing(file: string): string {
  if (!fs.existsSync(file))
    throw new Error(`${file} is missing. \`cargo xtask test\` builds and installs it.`);
  return file;
}
