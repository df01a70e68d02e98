// deploy/team: two developers at work, and how they are kept apart.

import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { after, before, describe, it } from "node:test";
import tls from "node:tls";
import type { Browser } from "playwright-core";
import { launchBrowser } from "../../browser/support/browser.ts";
import { eventually } from "../../browser/support/wait.ts";
import { Workbench } from "../../browser/support/workbench.ts";
import { Gitea } from "../support/gitea.ts";
import { TEAM_ALONE } from "../support/images.ts";
import { askForDocstrings, DEVELOPER, docker, gitea, MODEL_KEY, stack, team } from "../support/scene.ts";
import { DOMAIN } from "../support/team.ts";
import { upkeep } from "./upkeep.ts";

const PRICING = "bookshop/pricing.py";
const SOLO_PASSWORD = "dummy-for-the-one-ide";

export function forDevelopers(): void {
  before(async () => {
    await (TEAM_ALONE ? stack.build() : stack.compose(["down", "--volumes"]));
    stack.forgetSettings();
    stack.addSettings({
      PANTHEON_TEAM_DOMAIN: DOMAIN,
      PANTHEON_TEAM_BIND: "127.0.0.1",
      PANTHEON_TEAM_PORT: String(stack.port),
      PANTHEON_TEAM_PROXY_IMAGE: "pantheon-test/caddy",
      PANTHEON_ADMIN_LISTEN: "0.0.0.0:7421",
      PANTHEON_IDE_PASSWORD: SOLO_PASSWORD,
      PANTHEON_MODEL_KEY: MODEL_KEY,
      PANTHEON_REPOS: "http://gitea.test:3000/acme/*",
    });
    team.addOverrides();
    await team.run("up", "--no-build");
    await gitea.populate();
    stack.addSettings({
      PANTHEON_GIT_WORK_REPOS: "http://gitea.test:3000/acme/*",
      PANTHEON_GIT_WORK_TOKEN: gitea.token,
    });
    await team.run("up", "--no-build");
    team.ca = await team.run("ca");
    await team.giveLogin("add", "zoe", "--name", DEVELOPER.name, "--email", DEVELOPER.email);
    await team.giveLogin("add", "bo-2");
  });

  it("gives each developer a user, a password and files of their own", async () => {
    assert.equal(
      await team.run("list"),
      `bo-2\trunning\t${team.url("bo-2")}\nzoe\trunning\t${team.url("zoe")}`,
    );
    const users = (await team.run("engine", "token", "list")).split("\n").map((line) => line.split("\t")[1]);
    assert.deepEqual(users.sort(), ["bo-2", "zoe"]);
    assert.equal(await team.as("zoe", "git config user.name"), DEVELOPER.name);

    await team.as("zoe", "touch ~/hers /projects/hers");
    assert.equal(await team.as("bo-2", "find ~ /projects -name hers"), "");
    assert.ok(await team.logIn("zoe"));
    assert.equal(await team.logIn("zoe", team.password("bo-2")), undefined);
    assert.equal(await team.logIn("zoe", SOLO_PASSWORD), undefined);
    assert.match((await team.call("zoe", "/login")).body, /Your admin has given you the password/);
  });

  it("puts each IDE on one network, with only the proxy, and publishes only the proxy", async () => {
    for (const name of ["zoe", "bo-2"]) {
      const own = `pantheon_ide_${name}`;
      const { NetworkSettings, HostConfig, Mounts } = await team.inspect(own);
      assert.deepEqual(Object.keys(NetworkSettings.Networks), [own]);
      const members = await docker.run(["ps", "--format={{.Names}}", `--filter=network=${own}`]);
      assert.deepEqual(members.split("\n").sort(), ["pantheon-proxy-1", own]);
      assert.deepEqual(HostConfig.PortBindings ?? {}, {});
      const mounts = Mounts.map((mount) => `${mount.Name ?? mount.Source} ${mount.RW ? "rw" : "ro"}`);
      assert.deepEqual(mounts.sort(), [`${own}_home rw`, `${own}_projects rw`, `${own}_token ro`]);
    }
    const published = await docker.run(["ps", "--format={{.Names}}", "--filter=publish=1-65535"]);
    assert.equal(published, "pantheon-proxy-1");

    const inProxy = (...command: string[]) => docker.run(["exec", "pantheon-proxy-1", ...command]);
    assert.equal(await inProxy("cat", "/proc/sys/net/ipv4/ip_forward"), "0");
    // Beside Docker's name server, on 127.0.0.11. So there is no admin port.
    const sockets = await inProxy("cat", "/proc/net/tcp", "/proc/net/tcp6");
    const listening = [...sockets.matchAll(/ (?!0B00007F)\w+:(\w{4}) 0+:0000 0A /g)];
    assert.deepEqual(listening.map(([, port]) => parseInt(port ?? "", 16)).sort(), [7420, 8443]);
  });

  it("lets nobody into an IDE or its forwarded ports, by way of the proxy, without its password", async () => {
    await team.as("zoe", "setsid python3 -m http.server 3000 &>/dev/null &");
    const cookie = async (name: string) => ({ cookie: (await team.logIn(name))?.split(";")[0] ?? "" });
    const [hers, his] = [await cookie("zoe"), await cookie("bo-2")];
    for (const route of [
      `/proxy/3000/${PRICING}`,
      `/vscode-remote-resource?path=/projects/sample/${PRICING}`,
    ]) {
      await eventually(async () => {
        assert.match((await team.call("zoe", route, { headers: hers })).body, /def shipping/);
      });
      assert.equal((await team.call("zoe", route)).status, 401);
      assert.equal((await team.call("zoe", route, { headers: his })).status, 401);
    }
    // The proxy's plain port leads to the API, whatever host is asked for.
    const plain = await team.as("bo-2", `curl -sS -H "Host: zoe.${DOMAIN}" "$PANTHEON_URL/healthz"`);
    assert.equal(plain, '{"status":"ok"}');
    assert.match((await team.call("nobody", "/")).body, /No IDE answers/);
  });

  it("shows no password or token in any container's settings or log", async () => {
    const ids = (await docker.run(["ps", "--all", "--quiet"])).split("\n");
    const logs = await team.shell("for id in $(docker ps --all --quiet); do docker logs $id 2>&1; done");
    const all = (await docker.run(["inspect", ...ids])) + logs;
    assert.ok(all.includes(MODEL_KEY) && all.includes("HTTP server listening"));
    for (const name of ["zoe", "bo-2"]) {
      assert.ok(!all.includes(team.password(name)) && !all.includes(await team.token(name)));
    }
    const others = await docker.run(["inspect", "pantheon_ide_zoe", "pantheon-proxy-1"]);
    for (const secret of [MODEL_KEY, gitea.token, SOLO_PASSWORD]) assert.ok(!others.includes(secret));
  });

  describe("in a browser", inBrowser);

  it("serves `gods` on another machine: a login, an answer, a clone and a large push", async () => {
    const model = await stack.model();
    await model.script({ text: "It is a shop." });
    const output = await team.onLaptop(
      `token=$(cat)
      gods login ${team.url("api")} <<<"$token" && echo "Trusted without the CA"
      gods login ${team.url("api")} --ca /ca.pem <<<"$token"
      gods clone ${Gitea.REPOSITORY} && cd shop
      gods chat what is this
      head -c 40M /dev/urandom >large && git add large
      git -c user.name=Zoe -c user.email=zoe@example.test commit --quiet --message "Add a large file"
      git push --quiet && git rev-parse HEAD`,
      await team.run("engine", "token", "create", "zoe"),
    );
    assert.doesNotMatch(output, /Trusted without/);
    assert.match(output, /^It is a shop\.$/m);
    assert.equal(output.split("\n").at(-1), (await gitea.tip()).sha);
  });

  it("passes an edit's stream on as it comes, and a hang-up back", async () => {
    const model = await stack.model();
    await model.script({ text: "first = 1\n".repeat(200), holdAfter: 1500 });
    const stream = await team.open("api", "/execute/interactive-diff", {
      method: "POST",
      headers: {
        accept: "text/event-stream",
        authorization: `Bearer ${await team.token("zoe")}`,
        "content-type": "application/json",
      },
      body: JSON.stringify({ command: "refactor", filePath: "a.py", code: "a = 42\n" }),
    });
    let heard = "";
    stream.on("data", (chunk: Buffer) => (heard += chunk.toString())).on("error", () => undefined);
    await eventually(() => assert.match(heard, /event: ?delta/));
    assert.doesNotMatch(heard, /event: ?result/);
    stream.destroy();
    await model.waitForHangUp();
  });

  it("serves the admin page on a host of its own", async () => {
    const signedIn = await team.open("admin", "/sign-in", {
      method: "POST",
      headers: { "content-type": "application/x-www-form-urlencoded", origin: team.url("admin") },
      body: `token=${await team.run("engine", "token", "create", "root", "--admin")}`,
    });
    const cookie = signedIn.resume().headers["set-cookie"]?.[0]?.split(";")[0] ?? "";
    assert.match(cookie, /^__Host-/);
    assert.match((await team.call("admin", "/users", { headers: { cookie } })).body, /bo-2/);
    assert.equal((await team.call("admin", "/users")).status, 401);
    assert.doesNotMatch((await team.call("api", "/users", { headers: { cookie } })).body, /bo-2/);
  });

  describe("looked after by its admin", upkeep);
}

function inBrowser(): void {
  let browser: Browser;
  let ide: Workbench;
  let closedSockets = 0;

  before(async () => {
    console.log(`An IDE that nobody has opened: ${await memoryOf("pantheon_ide_zoe")}`);
    const launched = await launchBrowser(
      `--host-resolver-rules=MAP *.${DOMAIN} 127.0.0.1`,
      `--ignore-certificate-errors-spki-list=${await verifiedKey()}`,
    );
    browser = launched.browser;
    ide = new Workbench(launched.page);
    ide.page.on("websocket", (socket) => socket.on("close", () => closedSockets++));
    await ide.logIn(team.url("zoe"), team.password("zoe"));
  });
  after(() => browser.close());

  it("edits: select, right-click, Accept", async () => {
    const original = await team.as("zoe", `cat ${PRICING}`);
    const documented = original.replace("books):\n", 'books):\n    """Return the postage for an order."""\n');
    await (await stack.model()).script({ text: documented.split("\n").slice(13, 18).join("\n") });

    await askForDocstrings(ide, TEAM_ALONE ? "Pantheon: Add Docstrings" : "Pantheon: Add Docstrings 2");
    await ide.diff.waitForText("Return the postage");
    await ide.diff.accept();
    await eventually(async () => assert.equal(await team.as("zoe", `cat ${PRICING}`), documented));
    assert.equal(await team.as("bo-2", `cat ${PRICING}`), original);
  });

  it("restarts and disconnects nothing while another developer comes and goes", async () => {
    const started = () =>
      team.shell("docker inspect --format '{{.Name}} {{.State.StartedAt}}' $(docker ps --quiet)");
    const routes = () =>
      docker.run(["exec", "pantheon-proxy-1", "grep", "-P", "^\\w+\\t0{8}", "/proc/net/route"]);
    await ide.terminal.open();
    const before = [await started(), await routes(), closedSockets];

    await team.giveLogin("add", "a");
    const routesWithHer = await routes();
    await team.run("remove", "a");

    assert.deepEqual([await started(), routesWithHer, closedSockets], before);
    await ide.terminal.enter("gods commands | grep -q add-docstrings; echo status=$?");
    await ide.terminal.waitFor(/status=0/);
    console.log(`An IDE in use: ${await memoryOf("pantheon_ide_zoe")}`);
    console.log(`The engine: ${await memoryOf("pantheon-pantheon-engine-1")}`);
    console.log(`The proxy: ${await memoryOf("pantheon-proxy-1")}`);
  });

  it("shows a webview", async () => {
    await team.as("zoe", "echo '# Seen in a webview' > seen.md");
    await ide.openFile("/projects/sample/seen.md");
    await ide.press("Control+Shift+V");
    const preview = ide.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
    await preview.getByRole("heading", { name: "Seen in a webview" }).waitFor();
  });

  it("keeps the session from a neighbour's pages, and their cookies from the session", async () => {
    const { page } = ide;
    const file = `${team.url("zoe")}/vscode-remote-resource?path=/projects/sample/${PRICING}`;
    const cookies = await page.context().cookies();
    assert.deepEqual(
      cookies.filter(({ name }) => /session|ide/.test(name)).map((it) => [it.domain, it.secure, it.httpOnly]),
      [[`zoe.${DOMAIN}`, true, true]],
    );

    await page.goto(`${team.url("bo-2")}/healthz`);
    await page.evaluate((domain) => {
      document.cookie = `code-server-session=other; Domain=${domain}; Path=/vscode-remote-resource`;
    }, DOMAIN);
    const answered = page.waitForResponse(file);
    await page.evaluate(
      (url) => fetch(url, { mode: "no-cors", credentials: "include" }).catch(() => null),
      file,
    );
    assert.equal((await answered).status(), 403);

    await page.goto(`${team.url("zoe")}/healthz`);
    assert.equal((await page.context().cookies(file)).length, cookies.length + 1);
    assert.match(await page.evaluate(async (url) => (await fetch(url)).text(), file), /def shipping/);

    await page.evaluate(() => fetch("/logout"));
    assert.equal(await page.evaluate(async (url) => (await fetch(url)).status, file), 401);
  });
}

/** Chromium takes no CA from a file, so it is told the key of a certificate that was checked against the CA here. */
async function verifiedKey(): Promise<string> {
  const socket = tls.connect({
    host: "127.0.0.1",
    port: stack.port,
    servername: `zoe.${DOMAIN}`,
    ca: team.ca,
  });
  await once(socket, "secureConnect");
  const { publicKey } = new X509Certificate(socket.getPeerCertificate().raw);
  socket.destroy();
  return createHash("sha256")
    .update(publicKey.export({ type: "spki", format: "der" }))
    .digest("base64");
}

/** Without the file cache, which containers of one image share. */
async function memoryOf(container: string): Promise<string> {
  const script = "cd /sys/fs/cgroup; cat memory.stat memory/memory.stat 2>/dev/null; true";
  const stat = await docker.run(["exec", container, "sh", "-c", script]);
  return `${Math.round(Number(/^(?:total_rss|anon) (\d+)$/m.exec(stat)?.[1]) / 1e6)} MB`;
}
