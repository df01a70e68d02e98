import assert from "node:assert/strict";
import fs from "node:fs";
import { before, it } from "node:test";
import { eventually } from "../../browser/support/wait.ts";
import { Gitea } from "../support/gitea.ts";
import { DEVELOPER, gitea, inBrowser, stack } from "../support/scene.ts";

export function inShop(script: string): Promise<string> {
  return stack.asDeveloper(script, { project: "shop" });
}

export function withGitea(): void {
  before(() => gitea.answers());

  it("has given git the developer's name and email at the start", async () => {
    const identity = await stack.asDeveloper("git config user.name; git config user.email");
    assert.equal(identity, `${DEVELOPER.name}\n${DEVELOPER.email}`);
  });

  it("clones, and pushes a commit made by hand", async () => {
    await stack.asDeveloper(`cd /projects; gods clone ${Gitea.REPOSITORY}`);
    await inShop("mkdir apps; echo Apps > apps/README.md; git add apps; git commit -m 'Add apps'; git push");

    const { sha, commit } = await gitea.tip();
    assert.equal(sha, await inShop("git rev-parse HEAD"));
    assert.deepEqual({ name: commit.author.name, email: commit.author.email }, DEVELOPER);
  });

  it("scaffolds into a subfolder, and opens a pull request", async () => {
    const output = await inShop("gods scaffold:service orders --path apps --pr --strategy template --yes");

    const [opened, ...others] = await gitea.pullRequests();
    assert.ok(opened);
    assert.deepEqual([opened.state, opened.base.ref, others], ["open", "main", []]);
    assert.ok(output.includes(opened.html_url), output);
    const files = (await inShop(`git diff --name-only main ${opened.head.sha}`)).split("\n");
    assert.ok(
      files.every((file) => /^apps\/.*orders\//.test(file)),
      files.join("\n"),
    );
  });

  it("syncs both ways from the Source Control view", async () => {
    await gitea.call("repos/acme/shop/contents/theirs.txt", { content: btoa("theirs\n") });
    await inShop("echo mine > mine.txt; git add mine.txt; git commit -m 'Add mine'");

    await inBrowser(async (ide) => {
      await ide.press("Control+Shift+G");
      await ide.page.locator(".scm-view .monaco-button", { hasText: "Sync Changes" }).click();
      await ide.dialog.getByRole("button", { name: "OK", exact: true }).click();
      await eventually(() => gitea.call("repos/acme/shop/contents/mine.txt"));
    }, "/projects/shop");

    assert.equal(fs.readFileSync(stack.path("projects/shop/theirs.txt"), "utf8"), "theirs\n");
    assert.equal((await gitea.tip()).sha, await inShop("git rev-parse HEAD"));
  });

  it("has left no git credential where the developer can read", async () => {
    const search = 'grep -rlsF "$(cat)" ~ /projects /tmp /run /etc /proc/[0-9]*/environ || true';
    assert.equal(await stack.asDeveloper(search, { input: gitea.token }), "");
    assert.match(await stack.asDeveloper(search, { input: DEVELOPER.email }), /\.gitconfig/);
  });
}
