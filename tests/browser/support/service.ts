import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { eventually } from "./wait.ts";

/** A program that runs beside the tests, with exactly the environment that it is given. */
export class Service {
  output = "";
  private stopped = false;
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;

  constructor(program: string, args: string[], env: Record<string, string>, cwd?: string) {
    // A process group of its own, so that its children go with it.
    this.child = spawn(program, args, { env, cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => (this.output += text));
    }
    this.exited = once(this.child, "exit").catch((error: unknown) => (this.output += String(error)));
    process.once("exit", () => this.signal("SIGKILL"));
  }

  async waitUntilServing(url: string): Promise<void> {
    await eventually(async () => {
      const response = await fetch(url).catch(() => undefined);
      if (!response?.ok) throw new Error(`${this.child.spawnfile} does not serve ${url}:\n${this.output}`);
    });
  }

  async stop(): Promise<void> {
    this.signal("SIGTERM");
    await this.exited;
    this.signal("SIGKILL");
    this.stopped = true;
  }

  private signal(name: NodeJS.Signals): void {
    try {
      if (this.child.pid && !this.stopped) process.kill(-this.child.pid, name);
    } catch {
      // The whole group has ended.
    }
  }
}

const givenPorts = new Set<number>();

/** An address on this machine that nothing listens on, and that no earlier call has given. */
export async function freeAddress(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  if (givenPorts.has(port)) return freeAddress();
  givenPorts.add(port);
  return `127.0.0.1:${port}`;
}
