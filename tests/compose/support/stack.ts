import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { ScriptedModel } from "../../browser/support/model.ts";
import type { Docker } from "./docker.ts";
import { buildLocalImage, FROM_SOURCE } from "./images.ts";
import { ROOT, run, type RunOptions } from "./run.ts";

export type Service = "ide" | "pantheon-engine" | "model" | "git";

/** The parts of `docker inspect` that the tests read. */
export interface Container {
  Id: string;
  State: { ExitCode: number; Health?: { Status: string } };
  HostConfig: { ReadonlyRootfs: boolean; Init: boolean | null; PortBindings: Record<string, unknown> | null };
  Mounts: { Destination: string; Name?: string; RW: boolean }[];
  NetworkSettings: { Networks: Record<string, { IPAddress: string }> };
}

/** An admin's clone of the repository, and `docker compose` run in it. */
export class Stack {
  readonly folder: string;
  port = 0;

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

  /**
   * Has Buildx build what the Compose file describes, as Compose itself does.
   * `compose build` would refuse conda-forge's Buildx, which does not know its own version.
   */
  async build(): Promise<void> {
    const prebuilt = FROM_SOURCE ? [] : await this.prebuild();
    const input = await this.compose(["config"]);
    const started = Date.now();
    await this.docker.run(
      ["buildx", "bake", "--file=-", "--allow=network.host", ...prebuilt, "ide", "pantheon-engine"],
      { cwd: this.folder, input },
    );
    const size = (image: string) =>
      this.docker.run(["images", "--format={{.Size}}", `pantheon-test/${image}`]);
    const seconds = Math.round((Date.now() - started) / 1000);
    console.log(`Built in ${seconds} s: ide ${await size("ide")}, engine ${await size("engine")}`);
  }

  async up(): Promise<void> {
    await this.compose(["up", "--no-build", "--pull=never", "--wait"]).catch(async (cause: unknown) => {
      throw new Error(`The stack did not come up:\n${await this.compose(["logs"])}`, { cause });
    });
  }

  compose(args: string[], options: RunOptions = {}): Promise<string> {
    const files = ["docker-compose.yml", path.join(import.meta.dirname, "override.yml")];
    const env = {
      PANTHEON_IDE_PORT: String(this.port),
      // The builder looks up every base image, also that of a stage which it then skips.
      TEST_RUST_IMAGE: FROM_SOURCE ? "pantheon-test/rust" : "pantheon-test/debian",
      ...options.env,
    };
    const flags = files.map((file) => `--file=${file}`);
    return this.docker.run(["compose", ...flags, ...args], { ...options, cwd: this.folder, env });
  }

  exec(service: Service, command: string[], input?: string): Promise<string> {
    return this.compose(["exec", "-T", service, ...command], { input });
  }

  /** Runs a script as the developer, in the sample project, and gives both of its outputs. */
  asDeveloper(script: string, input?: string): Promise<string> {
    const flags = ["-T", "--user=coder", "--workdir=/projects/sample"];
    return this.compose(["exec", ...flags, "ide", "bash", "-euc", `exec 2>&1; ${script}`], { input });
  }

  password(): Promise<string> {
    return this.exec("ide", ["ide-password"]);
  }

  /** Writes .env as an admin does: a copy of .env.example, with these lines filled in. */
  writeSettings(settings: Record<string, string>): void {
    let text = fs.readFileSync(this.path(".env.example"), "utf8");
    for (const [name, value] of Object.entries(settings)) {
      const line = new RegExp(`^#?${name}=.*$`, "m");
      assert.match(text, line);
      text = text.replace(line, () => `${name}='${value}'`);
    }
    fs.writeFileSync(this.path(".env"), text);
  }

  async inspect(service: Service): Promise<Container> {
    const id = await this.compose(["ps", "--all", "--quiet", service]);
    return JSON.parse(await this.docker.run(["inspect", "--format={{json .}}", id])) as Container;
  }

  async model(): Promise<ScriptedModel> {
    const [network] = Object.values((await this.inspect("model")).NetworkSettings.Networks);
    assert.ok(network);
    return new ScriptedModel(`http://${network.IPAddress}:8000`);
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

async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), "close");
  return port;
}
