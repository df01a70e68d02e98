import assert from "node:assert/strict";
import fs from "node:fs";
import { before, it } from "node:test";
import { gitea, logIn, onRemote, proxy, SSH_REMOTE, stack } from "../support/scene.ts";
import { inShop } from "./team.ts";

const PASSWORD = 'a $password # with "signs"';
const SECRETS = "cat ~/.config/pantheon/password /run/pantheon/token";

export function upgraded(): void {
  let secrets: string;

  before(async () => {
    await stack.up();
    secrets = await inShop(SECRETS);
    await stack.compose(["down"]);
    stack.addSettings({ PANTHEON_IDE_PASSWORD: PASSWORD, PANTHEON_IDE_PROXY: proxy.url("developer") });
    fs.rmSync(stack.path("projects/sample"), { recursive: true });
    await stack.build();
    await stack.up();
    await gitea.answers();
  });

  it("keeps the home folder, the password made at first start, the token and the toolchain", async () => {
    assert.equal(await inShop("cat ~/keepsake"), "kept\ntoo");
    assert.equal(await inShop(SECRETS), secrets);
    assert.match(await inShop("make --version"), /^GNU Make/);
  });

  it("keeps the clone, which still pushes, and the job with its pull request", async () => {
    await inShop("git commit --allow-empty -m 'Go on'; git push");
    assert.equal((await gitea.tip()).sha, await inShop("git rev-parse HEAD"));

    const [opened] = await gitea.pullRequests();
    assert.ok(opened && (await inShop("gods jobs --json")).includes(opened.html_url));
  });

  it("still trusts the SSH host", async () => {
    await inShop(`cd; gods clone ${SSH_REMOTE}`);
    assert.equal(await inShop("git -C ~/bookshop rev-parse HEAD"), await onRemote("rev-parse", "main"));
  });

  it("takes the password from .env, and leaves a deleted sample deleted", async () => {
    assert.equal(await stack.password(), PASSWORD);
    assert.ok(await logIn(PASSWORD));
    assert.equal(await logIn(secrets.split("\n")[0] ?? ""), undefined);
    assert.deepEqual(fs.readdirSync(stack.path("projects")).sort(), [".gitkeep", "mine", "shop"]);
  });

  it("sends the IDE's tools and the gallery's requests through the developers' proxy", async () => {
    const site = "https://open-vsx.org";
    const tools = {
      [`${site}/by-curl`]: `curl ${site}/by-curl`,
      [`${site}/by-git/`]: `git ls-remote ${site}/by-git`,
      [`${site}/by-python`]: `python3 -c 'import urllib.request as u; u.urlopen("${site}/by-python")'`,
      [`${site}/vscode/gallery/`]: "env -u EXTENSIONS_GALLERY code-server --install-extension acme.tool",
    };
    for (const [url, command] of Object.entries(tools)) {
      // The proxy answers for this host itself, with a 404.
      const output = await inShop(`${command} || true`);
      assert.ok(
        proxy.log.some((line) => line.startsWith(`developer 404 ${url}`)),
        `${command}\n${output}`,
      );
    }
    assert.doesNotMatch(proxy.log.join("\n"), /pantheon-engine/);
  });
}
