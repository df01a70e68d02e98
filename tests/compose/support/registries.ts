import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { DEBIAN_ARCHIVE } from "./images.ts";
import { run } from "./run.ts";

/** The hosts that apt, npm and cargo download from, as those programs name them. */
export async function registryHosts(): Promise<{ debian: string[]; others: string[] }> {
  const sources = await run("tar", ["-xOf", DEBIAN_ARCHIVE, "./etc/apt/sources.list"]);
  const npm = await run("npm", ["config", "get", "registry", "--userconfig=/dev/null"]);
  return { debian: hostsIn(sources), others: [...hostsIn(npm), ...cargoHosts()] };
}

/** cargo names an index's folder after its host, and keeps there the address of its downloads. */
function cargoHosts(): string[] {
  const indexes = path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"), "registry/index");
  return fs.readdirSync(indexes).flatMap((name) => {
    const config = path.join(indexes, name, "config.json");
    if (!fs.existsSync(config)) return [];
    return [name.replace(/-[0-9a-f]+$/, ""), ...hostsIn(fs.readFileSync(config, "utf8"))];
  });
}

function hostsIn(text: string): string[] {
  return [...new Set(text.match(/(?<=https?:\/\/)[\w.-]+/g))];
}
