import fs from "node:fs";
import path from "node:path";

const CGROUPS = "/sys/fs/cgroup";
const IS_UNIFIED = fs.existsSync(`${CGROUPS}/cgroup.controllers`);

/** A control group for all of an engine's build steps and containers, which share its limit. */
export class MemoryGroup {
  private readonly folder: string;

  constructor(readonly name: string) {
    this.folder = path.join(CGROUPS, IS_UNIFIED ? "" : "memory", name);
  }

  create(limitBytes: number): void {
    fs.mkdirSync(this.folder);
    const limit = path.join(this.folder, IS_UNIFIED ? "memory.max" : "memory.limit_in_bytes");
    fs.writeFileSync(limit, String(limitBytes));
  }

  /** The most bytes seen in use during `work`, without the file cache, which fills any limit. */
  async peakDuring(work: () => Promise<unknown>): Promise<number> {
    let peak = 0;
    const sampler = setInterval(() => {
      const stat = fs.readFileSync(path.join(this.folder, "memory.stat"), "utf8");
      peak = Math.max(peak, Number(/^(?:total_rss|anon) (\d+)$/m.exec(stat)?.[1]));
    }, 200);
    await work().finally(() => clearInterval(sampler));
    return peak;
  }

  /** Docker leaves a group of this name under each controller. */
  remove(): void {
    for (const controller of IS_UNIFIED ? [""] : fs.readdirSync(CGROUPS)) {
      removeGroup(path.join(CGROUPS, controller, this.name));
    }
  }
}

function removeGroup(folder: string): void {
  if (!fs.existsSync(folder)) return;
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeGroup(path.join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}
