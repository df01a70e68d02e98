import { readFile, realpath, stat } from "node:fs/promises";
import path from "node:path";
import type { RuleFile } from "../engine/types.ts";
import { messageOf } from "../failure.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_BYTES = 1024 * 1024;

/** The rules file nearest to `file`, looking upwards as far as the workspace folder `root`. */
export async function nearestRules(
  root: string,
  file: string,
  onSkip: (reason: string) => void,
): Promise<RuleFile[]> {
  for (let folder = path.dirname(file); contains(root, folder); folder = path.dirname(folder)) {
    for (const name of NAMES) {
      const candidate = path.join(folder, name);
      const shown = path.relative(root, candidate).replaceAll(path.sep, "/");
      try {
        return [{ path: shown, text: await readWithin(root, candidate) }];
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOENT")
          onSkip(`${shown} is not sent: ${messageOf(error)}`);
      }
    }
    if (folder === path.dirname(folder)) break;
  }
  return [];
}

/** A cloned repository chooses where its links lead, so they may name neither an outside file nor `.env`. */
async function readWithin(root: string, file: string): Promise<string> {
  const target = await realpath(file);
  if (!contains(await realpath(root), target)) throw new Error("it links to a file outside the workspace");
  if (path.extname(target).toLowerCase() !== ".md")
    throw new Error("it links to a file that is not Markdown");
  const stats = await stat(target);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > MAX_BYTES) throw new Error("it is larger than 1 MiB");
  return readFile(target, "utf8");
}

function contains(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}
