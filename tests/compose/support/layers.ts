import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Docker } from "./docker.ts";

/**
 * Names the needles that occur anywhere in an image: in its settings, its history or any layer,
 * files that a later layer deleted included.
 */
export async function findInImage(
  docker: Docker,
  image: string,
  needles: Map<string, Buffer>,
): Promise<string[]> {
  const env = { PATH: process.env.PATH, ...docker.env };
  const save = spawn("docker", ["save", image], { env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(save, "close");
  const overlap = Math.max(...[...needles.values()].map((needle) => needle.length));
  const found = new Set<string>();
  let window = Buffer.alloc(0);
  for await (const chunk of save.stdout as AsyncIterable<Buffer>) {
    window = Buffer.concat([window.subarray(-overlap), chunk]);
    for (const [name, needle] of needles) if (window.includes(needle)) found.add(name);
  }
  await closed;
  assert.equal(save.exitCode, 0);
  return [...needles.keys()].filter((name) => found.has(name));
}
