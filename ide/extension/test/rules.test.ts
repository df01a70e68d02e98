import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import { nearestRules } from "../src/edit/rules.ts";
import { folderWith } from "./folder.ts";

async function find(root: string, file: string) {
  const skipped: string[] = [];
  return {
    rules: await nearestRules(
      root,
      `${root}/${file}`,
      () => undefined,
      (reason) => skipped.push(reason),
    ),
    skipped,
  };
}

test("the nearest file wins, and AGENTS.md over CLAUDE.md", async (t) => {
  const root = folderWith(t, { "AGENTS.md": "top", "CLAUDE.md": "other", "api/CLAUDE.md": "api" });
  assert.deepEqual((await find(root, "api/src/a.py")).rules, [{ path: "api/CLAUDE.md", text: "api" }]);
  assert.deepEqual((await find(root, "web/a.py")).rules, [{ path: "AGENTS.md", text: "top" }]);
});

test("the search ends at the workspace folder", async (t) => {
  const folder = folderWith(t, { "AGENTS.md": "outside", "project/a.py": "" });
  assert.deepEqual(await find(`${folder}/project`, "a.py"), { rules: [], skipped: [] });
});

test("no link leads out of the workspace, be it the file or a folder above it", async (t) => {
  const folder = folderWith(t, { "project-private/AGENTS.md": "private", "project/CLAUDE.md": "ours" });
  symlinkSync("../project-private/AGENTS.md", `${folder}/project/AGENTS.md`);
  symlinkSync("../project-private", `${folder}/project/linked`);
  assert.deepEqual(await find(`${folder}/project`, "linked/a.py"), {
    rules: [{ path: "CLAUDE.md", text: "ours" }],
    skipped: [
      "linked/AGENTS.md is not sent: it links to a file outside the workspace",
      "AGENTS.md is not sent: it links to a file outside the workspace",
    ],
  });
});

test("a link within the workspace is followed to Markdown only, and goes by its target's path", async (t) => {
  const root = folderWith(t, { ".env": "KEY=1", "docs/rules.md": "rules" });
  symlinkSync(".env", `${root}/AGENTS.md`);
  symlinkSync("docs/rules.md", `${root}/CLAUDE.md`);
  assert.deepEqual((await find(root, "a.py")).rules, [{ path: "docs/rules.md", text: "rules" }]);
});
