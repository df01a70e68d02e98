import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { installBundled } from "../src/flow/bundled.ts";
import { godsJson } from "../src/git/gods.ts";
import { folderWith } from "./folder.ts";

const BUNDLED = `bin/${process.platform}-${process.arch}/gods`;

test("the bundled gods keeps its place through an upgrade, and runs without its execute bit", async (t) => {
  const storage = folderWith(t, {});
  for (const version of ["one", "three"]) {
    const extension = folderWith(t, { [BUNDLED]: `#!/bin/sh\nprintf ${version}\n` });
    const gods = await installBundled(extension, storage);
    assert.equal(gods, `${storage}/bin/gods`);
    chmodSync(gods, 0o644);
    await installBundled(extension, storage);
    assert.equal(execFileSync(gods, { encoding: "utf8" }), version);
  }
  assert.equal(await installBundled(folderWith(t, { "bin/other-cpu/gods": "" }), storage), undefined);
});

test("a gods that is missing, or not executable, gets its own remedy", async (t) => {
  const cwd = folderWith(t, { gods: "#!/bin/sh\n" });
  const run = (name: string) => godsJson({ program: `${cwd}/${name}`, args: [], cwd, signal: t.signal });
  await assert.rejects(run("absent"), /pantheon\.godsPath/);
  await assert.rejects(run("gods"), /chmod \+x/);
});
