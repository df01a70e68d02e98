import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ScriptedModel } from "../../browser/support/model.ts";
import type { Docker } from "./docker.ts";
import { buildLocalImage, FROM_SOURCE } from "./images.ts";
import { freePort } from "./ports.ts";
import { attempt, ROOT, run, type RunOptions } from "./run.ts";

export type Service = "ide" | "pantheon-engine" | "drydock" | "model" | "git" | "gitea";

/** The parts of `docker inspect` that the tests read. */
export interface Container {
  Id: string;
  Config: { Env: string[] };
  State: { ExitCode: number; Health?: { Status: string } };
  HostConfig: { ReadonlyRootfs: boolean; Init: boolean | null; PortBindings: Record<string, unknown> | null };
  Mounts: { Source: string; Destination: string; Name?: string; RW: boolean }[];
  NetworkSettings: { Networks: Record<string, { IPAddress: string }> };
}

/** An admin's clone of the repository, and `docker compose` run in it. */
export class Stack {
  readonly folder: string;
  port = 0;
  debianImage = "pantheon-test/debian";
  private settings: Record<string, string> = {};

  constructor(private readonly docker: Docker) {
    this.folder = docker.path("pantheon");
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  /** Clones the working tree, uncommitted changes included, with git set up as it is on Windows. */
  async clone(): Promise<void> {
    const origin = this.docker.path("origin.git");
    const git = ["--git-dir", origin, "--work-tree", ROOT, "-c", "user.name=t", "-c", "user.email=t@t.test"];
    await run("git", ["init", "--bare", origin]);
    await run("git", [...git, "add", "--all"], { cwd: ROOT });
    await run("git", [...git, "commit", "--message", "The working tree"], { cwd: ROOT });
    await run("git", ["clone", "--config", "core.autocrlf=true", origin, this.folder]);
    this.port = await freePort();
  }

  /** Builds the two default images, and prints what that cost. */
  async build(): Promise<void> {
    const prebuilt = FROM_SOURCE ? [] : await this.prebuild();
    const [started, diskBefore] = [Date.now(), await this.diskBytes()];
    const peak = await this.docker.memory.peakDuring(() => this.bake(...prebuilt, "ide", "pantheon-engine"));
    const seconds = Math.round((Date.now() - started) / 1000);
    const disk = Math.max(0, (await this.diskBytes()) - diskBefore);
    const size = (image: string) =>
      this.docker.run(["images", "--format={{.Size}}", `pantheon-test/${image}`]);
    const gigabytes = (bytes: number) => `${(bytes / 1e9).toFixed(1)} GB`;
    console.log(
      `Built in ${seconds} s, with at most ${gigabytes(peak)} of memory, and ${gigabytes(disk)} of disk ` +
        `beside the base images: ide ${await size("ide")}, engine ${await size("engine")}`,
    );
  }

  async buildDrydock(): Promise<void> {
    await this.bake(
      ...(FROM_SOURCE ? [] : ["--set=drydock.args.ENGINE_FROM=pantheon-test/programs"]),
      "drydock",
    );
  }

  /**
   * Has Buildx build what the Compose file describes, as Compose itself does.
   * `compose build` would refuse conda-forge's Buildx, which does not know its own version.
   */
  async bake(...args: string[]): Promise<void> {
    // From the folder above: given YAML, Buildx would read .env once more, and it cannot read a BOM.
    const options = { cwd: this.docker.folder, input: await this.compose(["config"]) };
    await this.docker.run(["buildx", "bake", "--file=-", "--allow=network.host", ...args], options);
  }

  async up(): Promise<void> {
    await this.compose(["up", "--no-build", "--pull=never", "--wait"]).catch(async (cause: unknown) => {
      throw new Error(`The stack did not come up:\n${await this.compose(["logs"])}`, { cause });
    });
  }

  compose(args: string[], options: RunOptions = {}): Promise<string> {
    const files = ["docker-compose.yml", path.join(import.meta.dirname, "override.yml")];
    const env = { ...this.variables(), ...options.env };
    const flags = files.map((file) => `--file=${file}`);
    return this.docker.run(["compose", ...flags, ...args], { ...options, cwd: this.folder, env });
  }

  /** What the admin's shell gives Compose. */
  variables(): Record<string, string> {
    return {
      PANTHEON_IDE_PORT: String(this.port),
      PANTHEON_DOCKER_SOCKET: this.docker.path("docker.sock"),
      TEST_DEBIAN_IMAGE: this.debianImage,
      TEST_RUST_IMAGE: FROM_SOURCE ? "pantheon-test/rust" : "pantheon-test/cargo",
    };
  }

  exec(service: Service, command: string[], input?: string): Promise<string> {
    return this.compose(["exec", "-T", service, ...command], { input });
  }

  /** Runs a script as the developer, in a project, and gives both of its outputs. */
  asDeveloper(script: string, { project = "sample", input = "" } = {}): Promise<string> {
    return this.exec("ide", ["ide-shell", "bash", "-euc", `exec 2>&1; cd ${project}; ${script}`], input);
  }

  password(): Promise<string> {
    return this.exec("ide", ["ide-password"]);
  }

  /** Fills these lines in, in a copy of .env.example, and saves it as Notepad may: with a BOM and CRLF. */
  addSettings(settings: Record<string, string>): void {
    Object.assign(this.settings, settings);
    let text = fs.readFileSync(this.path(".env.example"), "utf8");
    for (const [name, value] of Object.entries(this.settings)) {
      const line = new RegExp(`^#?${name}=.*$`, "m");
      assert.match(text, line);
      text = text.replace(line, () => `${name}='${value}'`);
    }
    fs.writeFileSync(this.path(".env"), `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  }

  forgetSettings(): void {
    this.settings = {};
  }

  async inspect(service: Service): Promise<Container> {
    const id = await this.compose(["ps", "--all", "--quiet", service]);
    return JSON.parse(await this.docker.run(["inspect", "--format={{json .}}", id])) as Container;
  }

  /** The services that have a mount whose path on the host includes this text. */
  async holdersOf(source: string): Promise<Service[]> {
    const holders: Service[] = [];
    for (const service of (await this.compose(["ps", "--services"])).split("\n").sort() as Service[]) {
      const { Mounts } = await this.inspect(service);
      if (Mounts.some((mount) => mount.Source.includes(source))) holders.push(service);
    }
    return holders;
  }

  async address(service: Service): Promise<string> {
    const [network] = Object.values((await this.inspect(service)).NetworkSettings.Networks);
    assert.ok(network);
    return network.IPAddress;
  }

  async model(): Promise<ScriptedModel> {
    return new ScriptedModel(`http://${await this.address("model")}:8000`);
  }

  private async diskBytes(): Promise<number> {
    const flags = ["--summarize", "--one-file-system", "--block-size=1"];
    // du fails if a file goes while it counts, and still prints the sum.
    return parseInt((await attempt("du", [...flags, this.docker.path("data")])).stdout);
  }

  /** Packages the clone's extension on this machine, and gives the flags that keep Docker from compiling. */
  private async prebuild(): Promise<string[]> {
    const packages = this.path("node_modules");
    if (!fs.existsSync(packages)) fs.symlinkSync(path.join(ROOT, "node_modules"), packages);
    await run("npm", ["run", "package"], { cwd: this.folder, env: { HOME: this.docker.folder } });
    await buildLocalImage(this.docker, "extension", this.path("ide/extension/dist"));
    return [
      "--set=pantheon-engine.args.ENGINE_FROM=pantheon-test/programs",
      "--set=ide.args.GODS_FROM=pantheon-test/programs",
      "--set=ide.args.EXTENSION_FROM=pantheon-test/extension",
    ];
  }
}
