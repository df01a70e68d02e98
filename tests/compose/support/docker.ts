import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { eventually } from "../../browser/support/wait.ts";
import { MemoryGroup } from "./memory.ts";
import { run, type RunOptions, toolFolder } from "./run.ts";

/** What the builds are promised to fit in. */
const MEMORY_BYTES = 4e9;

/**
 * A Docker engine of the tests' own, in a temporary folder. It leaves the machine's firewall and
 * forwarding alone, so its containers have no way out; only builds use the machine's network.
 */
export class Docker {
  /** Removed at the end. Tests may keep files here too. */
  readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), "pantheon-docker-"));
  readonly env = { DOCKER_HOST: `unix://${this.path("docker.sock")}`, DOCKER_CONFIG: this.path("client") };
  readonly memory = new MemoryGroup(path.basename(this.folder));
  private daemon?: ChildProcess;

  async start(): Promise<void> {
    process.once("exit", () => this.stop());
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
    if (fs.existsSync("/sys/class/net/docker0")) {
      throw new Error("This machine has another Docker engine, whose bridge ours would remove.");
    }

    fs.mkdirSync(this.path("client/cli-plugins"), { recursive: true });
    for (const plugin of ["docker-compose", "docker-buildx"]) {
      const program = path.join(toolFolder("PANTHEON_TEST_COMPOSE", "compose"), "bin", plugin);
      fs.symlinkSync(program, this.path(`client/cli-plugins/${plugin}`));
    }

    fs.writeFileSync(this.path("daemon.json"), "{}");
    this.memory.create(MEMORY_BYTES);
    const log = fs.openSync(this.path("daemon.log"), "w");
    const flags = [
      `--config-file=${this.path("daemon.json")}`,
      `--host=${this.env.DOCKER_HOST}`,
      `--data-root=${this.path("data")}`,
      `--exec-root=${this.path("exec")}`,
      `--pidfile=${this.path("pid")}`,
      ...["--exec-opt=native.cgroupdriver=cgroupfs", `--cgroup-parent=/${this.memory.name}`],
      ...["--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none"],
    ];
    // Detached, so that Ctrl+C leaves it running until its containers and bridges are gone.
    const env = { PATH: process.env.PATH };
    this.daemon = spawn("dockerd", flags, { env, detached: true, stdio: ["ignore", log, log] });
    this.daemon.unref();
    fs.closeSync(log);

    await eventually(() => this.run(["version"])).catch((cause: unknown) => {
      throw new Error(`dockerd did not start:\n${fs.readFileSync(this.path("daemon.log"), "utf8")}`, {
        cause,
      });
    });
  }

  run(args: string[], options: RunOptions = {}): Promise<string> {
    return run("docker", args, { ...options, env: { ...this.env, ...options.env } });
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  /** Blocks, so that it can also run while the process exits. */
  stop(): void {
    const daemon = this.daemon;
    this.daemon = undefined;
    if (daemon?.pid !== undefined && isAlive(daemon.pid)) {
      const containers = this.runNow("ps", "--all", "--quiet").split("\n").filter(Boolean);
      if (containers.length > 0) this.runNow("rm", "--force", ...containers);
      // Bridges outlive the engine that made them.
      this.runNow("network", "prune", "--force");
      daemon.kill("SIGTERM");
      for (let waited = 0; waited < 30_000 && isAlive(daemon.pid); waited += 100) sleep(100);
      if (isAlive(daemon.pid)) process.kill(-daemon.pid, "SIGKILL");
    }
    for (const mount of mountsBelow(this.folder).reverse()) spawnSync("umount", ["--lazy", mount]);
    fs.rmSync(this.folder, { recursive: true, force: true });
    this.memory.remove();
  }

  private runNow(...args: string[]): string {
    const env = { PATH: process.env.PATH, ...this.env };
    return spawnSync("docker", args, { env, encoding: "utf8", timeout: 60_000 }).stdout;
  }
}

/** A child that ends while this process blocks stays a zombie, which a signal would still find. */
function isAlive(pid: number): boolean {
  try {
    return !fs.readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

function mountsBelow(folder: string): string[] {
  const mounts = fs.readFileSync("/proc/self/mounts", "utf8").split("\n");
  return mounts.map((line) => line.split(" ")[1] ?? "").filter((mount) => mount.startsWith(`${folder}/`));
}

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
