import path from "node:path";
import type { EditRequest } from "../engine/types.ts";
import { findIgnore } from "./ignore.ts";
import { pathFrom, type Unsaved } from "./projectText.ts";
import { nearestRules } from "./rules.ts";

export type ProjectContext = Partial<Pick<EditRequest, "filePath" | "rules" | "ignore">>;

/** What a file's project adds to a request. With an ignore list, every path is relative to that list's root. */
export async function readProject(
  workspace: string | undefined,
  file: string,
  unsaved: Unsaved,
  onSkip: (reason: string) => void,
): Promise<ProjectContext> {
  const ignore = await findIgnore(workspace, file, unsaved);
  const rules = workspace ? await nearestRules(workspace, file, unsaved, onSkip) : [];
  if (!ignore) return { rules, ignore: undefined };
  const fromRoot = (name: string): string => pathFrom(ignore.root, path.resolve(workspace ?? "", name));
  return {
    filePath: fromRoot(file),
    rules: rules.map((rule) => ({ ...rule, path: fromRoot(rule.path) })),
    ignore: ignore.text,
  };
}
