import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { readProject } from "../src/edit/project.ts";
import { folderWith } from "./folder.ts";

const LIST = ".pantheon/ignore";

function read(workspace: string | undefined, file: string, unsaved: Record<string, string> = {}) {
  return readProject(
    workspace,
    file,
    (name) => unsaved[name],
    (skipped) => assert.fail(skipped),
  );
}

test("paths are relative to the file's repository, wherever the workspace folder is", async (t) => {
  const projects = folderWith(t, {
    "shop/.git/HEAD": "",
    [`shop/${LIST}`]: "/api/private/\n",
    "shop/api/AGENTS.md": "rules",
    "blog/.git/HEAD": "",
  });
  const [file, expected] = [`${projects}/shop/api/a.py`, { filePath: "api/a.py", ignore: "/api/private/\n" }];
  for (const workspace of [projects, `${projects}/shop`, `${projects}/shop/api`]) {
    const rules = [{ path: "api/AGENTS.md", text: "rules" }];
    assert.deepEqual(await read(workspace, file), { ...expected, rules });
  }
  assert.deepEqual(await read(undefined, file), { ...expected, rules: [] });
  assert.deepEqual(await read(projects, `${projects}/blog/a.py`), { rules: [], ignore: undefined });
});

test("a folder's list does not replace its repository's, and a submodule without one has its parent's", async (t) => {
  const root = folderWith(t, { ".git/HEAD": "", [LIST]: "top", [`api/${LIST}`]: "", "vendor/.git": "" });
  for (const filePath of ["api/a.py", "vendor/a.py"]) {
    assert.deepEqual(await read(root, `${root}/${filePath}`), { filePath, rules: [], ignore: "top" });
  }
});

test("a project needs no repository, and rules from above it are still sent", async (t) => {
  const projects = folderWith(t, { "AGENTS.md": "all", [`notes/${LIST}`]: "diary" });
  assert.deepEqual(await read(projects, `${projects}/notes/a.md`), {
    filePath: "a.md",
    rules: [{ path: "../AGENTS.md", text: "all" }],
    ignore: "diary",
  });
});

test("the list and the rules are read as they were saved", async (t) => {
  const text = "数据/\r\ncafé.txt\r\n";
  const utf16 = (): Buffer => Buffer.from(`\ufeff${text}`, "utf16le");
  for (const bytes of [Buffer.from(text), Buffer.from(`\ufeff${text}`), utf16(), utf16().swap16()]) {
    const root = folderWith(t, { [LIST]: bytes, "AGENTS.md": bytes });
    const { ignore, rules } = await read(root, `${root}/a.py`);
    assert.deepEqual([ignore, rules?.[0]?.text], [text, text]);
  }
  const root = folderWith(t, { [LIST]: Buffer.from("# café\nprivate/\n", "latin1") });
  assert.match((await read(root, `${root}/a.py`)).ignore ?? "", /^private\/$/m);
});

test("unsaved text counts", async (t) => {
  const root = folderWith(t, { [LIST]: "old", "AGENTS.md": "old" });
  const unsaved = { [`${root}/${LIST}`]: "new list", [`${root}/AGENTS.md`]: "new rules" };
  const { ignore, rules } = await read(root, `${root}/a.py`, unsaved);
  assert.deepEqual([ignore, rules?.[0]?.text], ["new list", "new rules"]);
});

test("a list that cannot be read stops the edit", async (t) => {
  const refused = (root: string, cause: string) =>
    assert.rejects(read(root, `${root}/a.py`), { message: new RegExp(`^Nothing was sent.*${cause}`) });
  await refused(folderWith(t, { [`${LIST}/inner`]: "" }), "not a regular file");
  await refused(folderWith(t, { [LIST]: "a".repeat(64 * 1024 + 1) }), "larger than 64 KiB");
  await refused(folderWith(t, { [LIST]: Buffer.from("café/\n", "latin1") }), "neither UTF-8");
  await refused(folderWith(t, { [LIST]: Buffer.from("private/\n", "utf16le") }), "neither UTF-8");

  const outside = `${folderWith(t, { list: "" })}/list`;
  for (const [link, target, cause] of [
    [LIST, outside, "outside the project"],
    [LIST, "gone", "no such file"],
    [".pantheon", "gone", "no such file"],
  ] as const) {
    const root = folderWith(t, {});
    if (link === LIST) mkdirSync(`${root}/.pantheon`);
    symlinkSync(target, `${root}/${link}`);
    await refused(root, cause);
  }
});
