import { realpath } from "node:fs/promises";
import path from "node:path";
import type { RuleFile } from "../engine/types.ts";
import { messageOf } from "../failure.ts";
import { contains, foldersAbove, pathFrom, readText, type Unsaved } from "./projectText.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_BYTES = 1024 * 1024;

/** The rules file nearest to `file`, looking upwards as far as the workspace folder `root`. */
export async function nearestRules(
  root: string,
  file: string,
  unsaved: Unsaved,
  onSkip: (reason: string) => void,
): Promise<RuleFile[]> {
  for (const folder of foldersAbove(file).filter((folder) => contains(root, folder))) {
    for (const name of NAMES) {
      const candidate = path.join(folder, name);
      try {
        return [await readWithin(root, candidate, unsaved)];
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOENT")
          onSkip(`${pathFrom(root, candidate)} is not sent: ${messageOf(error)}`);
      }
    }
  }
  return [];
}

/**
 * A cloned repository chooses where its links lead, so they may name neither an outside file nor `.env`. A link goes
 * by its target's path, or it would get a file past `.pantheon/ignore`.
 */
async function readWithin(root: string, file: string, unsaved: Unsaved): Promise<RuleFile> {
  const [realRoot, target] = [await realpath(root), await realpath(file)];
  if (!contains(realRoot, target)) throw new Error("it links to a file outside the workspace");
  if (path.extname(target).toLowerCase() !== ".md")
    throw new Error("it links to a file that is not Markdown");
  return { path: pathFrom(realRoot, target), text: await readText(target, MAX_BYTES, unsaved(file)) };
}
