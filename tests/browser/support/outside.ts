import { execFile } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import type { Browser } from "playwright-core";
import { launchBrowser } from "./browser.ts";
import { startCodeServer } from "./codeServer.ts";
import { built, claude, codeServer, PASSWORD, REPOSITORY } from "./installation.ts";
import { ScriptedModel } from "./model.ts";
import { freeAddress, Service } from "./service.ts";
import { type Front, startFront } from "./tls.ts";
import { Workbench } from "./workbench.ts";

const SCREENSHOTS = path.join(REPOSITORY, "tests/browser/screenshots");
/** Nothing of Pantheon's: only what lets a test read and drive the page. */
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export interface Team {
  model: ScriptedModel;
  front: Front;
  token: string;
}

/** An engine behind TLS, and a developer's machine with no PANTHEON_* variable, both away from the checkout. */
export class Outside {
  readonly folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "pantheon-outside-")));
  readonly remote = this.path("remotes/shop.git");
  readonly project = this.path("home/shop");
  private readonly env = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: this.path("home"), LANG: "C.UTF-8" };
  private readonly services = new Map<string, Service>();
  private front: Front | undefined;
  private browser: Browser | undefined;
  private ide: Workbench | undefined;

  constructor(private readonly name: string) {
    fs.mkdirSync(SCREENSHOTS, { recursive: true });
    this.write("home/.gitconfig", "[user]\nname = Developer\nemail = developer@example.test\n");
  }

  /** Starts that engine program, with a remote that holds these files. */
  async startEngine(program: string, files: Record<string, string>): Promise<Team> {
    for (const [name, text] of Object.entries(files)) this.write(`home/shop/${name}`, text);
    await this.git(this.folder, "init", "--bare", "--initial-branch=main", this.remote);
    await this.git(this.project, "init", "--initial-branch=main");
    await this.git(this.project, "add", ".");
    await this.git(this.project, "commit", "--message=Start the shop");
    await this.git(this.project, "remote", "add", "origin", `file://${this.remote}`);
    await this.git(this.project, "push", "--set-upstream", "origin", "main");

    const [modelAddress, address] = [await freeAddress(), await freeAddress()];
    const model = new ScriptedModel(`http://${modelAddress}`);
    const env = {
      ...this.env,
      HOME: this.path("server"),
      PANTHEON_LISTEN: address,
      PANTHEON_CLAUDE_BIN: claude(),
      PANTHEON_MODEL_URL: model.url,
      PANTHEON_MODEL_KEY: "dummy-key",
      PANTHEON_REPOS: `file://${this.remote}`,
    };
    fs.mkdirSync(env.HOME);
    const scripted = new Service(built("scripted-model"), ["--listen", modelAddress], this.env);
    await this.keep("model", scripted, `${model.url}/_requests`);
    await this.keep("engine", new Service(program, ["serve"], env, env.HOME), `http://${address}/healthz`);
    const token = await this.run(program, ["token", "create", "alice"], env.HOME, { env });
    this.front = await startFront(env.HOME, `http://${address}`);
    return { model, front: this.front, token };
  }

  async startEditor(extension: string): Promise<Workbench> {
    this.write("ide/User/settings.json", JSON.stringify(SETTINGS));
    const { folder, project, env } = this;
    const url = `http://${await freeAddress()}`;
    const editor = { prefix: codeServer(), folder, url, password: PASSWORD, extension, project, env };
    await this.keep("ide", startCodeServer(editor), `${url}/healthz`);
    const { browser, page } = await launchBrowser();
    this.browser = browser;
    this.ide = new Workbench(page);
    await this.ide.logIn(url, PASSWORD);
    return this.ide;
  }

  /** Never synchronous, since the TLS front runs in this process. */
  async run(
    program: string,
    args: string[],
    cwd: string,
    { input = "", env = this.env } = {},
  ): Promise<string> {
    const running = promisify(execFile)(program, args, { cwd, env });
    running.child.stdin?.on("error", () => undefined).end(input);
    return (await running).stdout.trim();
  }

  git(folder: string, ...args: string[]): Promise<string> {
    return this.run("git", args, folder);
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  write(name: string, content: string): void {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);
  }

  async screenshot(name: string): Promise<void> {
    await this.ide?.page.screenshot({ path: path.join(SCREENSHOTS, `${this.name}-${name}.png`) });
  }

  /** Leaves a last picture, and each program's output, among the screenshots. */
  async stop(): Promise<void> {
    await this.screenshot("end").catch(() => undefined);
    await this.browser?.close();
    await Promise.all([...this.services.values()].map((service) => service.stop()));
    this.front?.close();
    for (const [name, { output }] of this.services) {
      fs.writeFileSync(path.join(SCREENSHOTS, `${this.name}-${name}.log`), output);
    }
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private keep(name: string, service: Service, probe: string): Promise<void> {
    this.services.set(name, service);
    return service.waitUntilServing(probe);
  }
}
