// One installation, followed from its first start to its stop. Each test builds on those before it.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { after, before, describe, it } from "node:test";
import { launchBrowser } from "../browser/support/browser.ts";
import { eventually } from "../browser/support/wait.ts";
import { Workbench } from "../browser/support/workbench.ts";
import { Docker } from "./support/docker.ts";
import { buildLocalImages } from "./support/images.ts";
import { findInImage } from "./support/layers.ts";
import { run } from "./support/run.ts";
import { type Service, Stack } from "./support/stack.ts";

const HOST_USER = { uid: 1234, gid: 2345 };
const REMOTE = "git@git.test:/acme/bookshop.git";
const LOGIN_KEY = `dummy-login-${randomUUID()}`;
const MODEL_KEY = `dummy-model-${randomUUID()}`;
const GIT_TOKEN = `dummy-git-${randomUUID()}`;
const PRICING = "projects/sample/bookshop/pricing.py";

const docker = new Docker();
const stack = new Stack(docker);

describe("docker compose up", () => {
  before(async () => {
    await docker.start();
    await buildLocalImages(docker);
    await stack.clone();
  });
  after(() => docker.stop());

  describe("in a fresh clone that belongs to root, with no .env", firstStart);
  describe("rebuilt with a .env, for an ordinary host user", configured);
});

function firstStart(): void {
  before(async () => {
    fs.mkdirSync(stack.path("projects/mine"));
    fs.writeFileSync(stack.path("projects/mine/notes.txt"), "from the host\n");
    await run("git", ["init", stack.path("projects/mine")]);
    await stack.build();
    await stack.up();
  });

  it("logs the address and how to read the password, but not the password", async () => {
    await eventually(async () => {
      assert.ok((await stack.compose(["logs", "ide"])).includes(`Pantheon is ready at ${stack.url}\n`));
    });
    const log = await stack.compose(["logs"]);
    assert.match(log, /docker compose exec ide ide-password/);
    const password = await stack.password();
    assert.match(password, /^[0-9a-f]{32}$/);
    assert.ok(!log.includes(password));
  });

  it("asks for the password", async () => {
    const response = await fetch(stack.url);
    assert.equal(new URL(response.url).pathname, "/login");
    assert.match(await response.text(), /docker compose exec ide ide-password/);
  });

  it("has a sample project that runs, as a clean repository", async () => {
    assert.match(await stack.asDeveloper("python3 -m bookshop"), /^Total +46\.47$/m);
    assert.match(await stack.asDeveloper("python3 -m unittest"), /Ran 4 tests[^]*OK/);
    assert.equal(await stack.asDeveloper("git status --short --branch"), "## main");
  });

  it("scaffolds from templates and says so", async () => {
    const output = await stack.asDeveloper("gods scaffold:service billing --yes");
    assert.match(output, /template/i);
    assert.match(output, /not pushed/i);
    assert.match(await stack.asDeveloper("git log -1 --format=%s"), /scaffold billing/);
    assert.match(await stack.asDeveloper("cd services/billing && python3 -m unittest"), /Ran [1-9][^]*OK/);
  });

  it("names the line to add when an edit is asked for, and completes gods in the terminal", async () => {
    await inBrowser(async (ide) => {
      await askForDocstrings(ide, "Pantheon: Add Docstrings");
      await ide.notification(/PANTHEON_MODEL_KEY=/).waitFor();

      await ide.terminal.open();
      await ide.page.keyboard.type("gods doc\t");
      await ide.terminal.waitFor(/gods doctor/);
    });
    assert.deepEqual(await (await stack.model()).requests(), []);
  });

  it("lets the developer work on root's files, which stay root's", async () => {
    await stack.asDeveloper("cd ../mine && echo from the IDE >> notes.txt && git add notes.txt");
    const notes = stack.path("projects/mine/notes.txt");
    assert.equal(fs.readFileSync(notes, "utf8"), "from the host\nfrom the IDE\n");
    assert.deepEqual([fs.statSync(notes).uid, fs.statSync(stack.path("projects")).uid], [0, 0]);
  });

  it("runs code-server and the engine without root or capabilities", async () => {
    const idePid = await stack.exec("ide", ["pgrep", "--oldest", "--full", "/usr/lib/code-server/lib/node"]);
    assert.deepEqual(await privileges("ide", idePid), {
      uid: "1000",
      capabilities: 0,
      noNewPrivileges: true,
    });
    const engine = await privileges("pantheon-engine", "1");
    assert.deepEqual(engine, { uid: "10001", capabilities: 0, noNewPrivileges: true });
    assert.match(await stack.exec("pantheon-engine", ["cat", "/proc/1/status"]), /^CapBnd:\s0+$/m);
  });

  it("lets the engine write only to /tmp and its volumes, and the IDE only read its token", async () => {
    const engine = await stack.inspect("pantheon-engine");
    assert.equal(engine.State.Health?.Status, "healthy");
    assert.ok(engine.HostConfig.ReadonlyRootfs);
    assert.ok(engine.HostConfig.Init);
    assert.equal(
      await stack.exec("pantheon-engine", ["stat", "--file-system", "--format=%T", "/tmp"]),
      "tmpfs",
    );
    assert.deepEqual(await mounts("pantheon-engine"), [
      "/etc/pantheon/prompts ro",
      "pantheon_claude-auth rw",
      "pantheon_engine-data rw",
      "pantheon_ide-token rw",
    ]);
    assert.deepEqual(await mounts("ide"), ["/projects rw", "pantheon_ide-home rw", "pantheon_ide-token ro"]);
  });

  it("joins the two by an internal network alone, and publishes only the IDE, on 127.0.0.1:8080", async () => {
    const [ide, engine] = [await stack.inspect("ide"), await stack.inspect("pantheon-engine")];
    assert.deepEqual(Object.keys(ide.NetworkSettings.Networks), ["pantheon_ide-egress", "pantheon_internal"]);
    assert.deepEqual(Object.keys(engine.NetworkSettings.Networks), [
      "pantheon_engine-egress",
      "pantheon_internal",
    ]);
    assert.equal(
      await docker.run(["network", "inspect", "--format={{.Internal}}", "pantheon_internal"]),
      "true",
    );

    assert.deepEqual(engine.HostConfig.PortBindings ?? {}, {});
    const published = { "8080/tcp": [{ HostIp: "127.0.0.1", HostPort: String(stack.port) }] };
    assert.deepEqual(ide.HostConfig.PortBindings, published);
    assert.match(await stack.compose(["config"], { env: { PANTHEON_IDE_PORT: "" } }), /published: "8080"/);
  });

  it("hands no key from the admin's shell to a container", async () => {
    const env = { GITHUB_TOKEN: GIT_TOKEN, PANTHEON_MODEL_KEY: MODEL_KEY };
    assert.doesNotMatch(await stack.compose(["config"], { env }), /dummy-/);
  });

  it("takes a key from `login` at once, and keeps it in a new container", async () => {
    await stack.exec("pantheon-engine", ["pantheon-engine", "login"], `${LOGIN_KEY}\n`);
    await assertEditUses(LOGIN_KEY);
    await stack.compose(["rm", "--stop", "--force", "pantheon-engine"]);
    await stack.up();
    await assertEditUses(LOGIN_KEY);
  });
}

function configured(): void {
  let firstPassword: string;
  let sshKey: string;

  before(async () => {
    firstPassword = await stack.password();
    await stack.asDeveloper("echo kept > ~/keepsake");
    await stack.exec("ide", ["setfacl", "--recursive", "--remove-all", "/projects"]);
    const hostKey = await stack.exec("git", ["cat", "/etc/ssh/ssh_host_ed25519_key.pub"]);
    await stack.compose(["down"]);

    await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", docker.path("key")]);
    sshKey = fs.readFileSync(docker.path("key"), "utf8");
    stack.writeSettings({
      PANTHEON_MODEL_KEY: MODEL_KEY,
      PANTHEON_REPOS: "git.test/acme/*",
      PANTHEON_KNOWN_HOSTS: `git.test ${hostKey}`,
      GITHUB_SSH_KEY: sshKey,
      GITHUB_TOKEN: GIT_TOKEN,
    });
    await run("chown", ["--recursive", `${HOST_USER.uid}:${HOST_USER.gid}`, stack.path("projects")]);
    // A new release of the extension, with the same version number.
    const manifest = stack.path("ide/extension/package.json");
    fs.writeFileSync(
      manifest,
      fs.readFileSync(manifest, "utf8").replaceAll("Add Docstrings", "Add Docstrings 2"),
    );

    await stack.build();
    await stack.up();
    await publishSample();
  });

  it("keeps the password and the home folder", async () => {
    assert.equal(await stack.password(), firstPassword);
    assert.equal(await stack.asDeveloper("echo too >> ~/keepsake && cat ~/keepsake"), "kept\ntoo");
  });

  it("edits in the browser, with the new image's extension: select, right-click, Accept", async () => {
    const original = fs.readFileSync(stack.path(PRICING), "utf8");
    const documented = original.replace("books):\n", 'books):\n    """Return the postage for an order."""\n');
    const model = await stack.model();
    await model.script({ text: documented.split("\n").slice(13, 18).join("\n") });

    await inBrowser(async (ide) => {
      await askForDocstrings(ide, "Pantheon: Add Docstrings 2");
      await ide.diff.waitForText("Return the postage");
      assert.equal(fs.readFileSync(stack.path(PRICING), "utf8"), original);
      await ide.diff.accept();
      await eventually(() => assert.equal(fs.readFileSync(stack.path(PRICING), "utf8"), documented));
    });
    assert.ok(JSON.stringify(await model.requests()).includes(MODEL_KEY));
  });

  it("scaffolds from the terminal, to a commit that is pushed over SSH", async () => {
    const file = "services/user-auth-api/app.py";
    const model = await stack.model();
    await model.script(
      { tools: [{ name: "Grep", input: { pattern: "def split_", output_mode: "content" } }] },
      { tools: [{ name: "Write", input: { file_path: file, content: "HEALTH = 'ok'\n" } }] },
      { text: "Added the service." },
    );

    await inBrowser(async (ide) => {
      await ide.terminal.open();
      await ide.terminal.enter('gods scaffold:service "user-auth-api" --yes; echo "status=$?"');
      assert.match(await ide.terminal.waitFor(/status=\d/), /status=0/);
    });

    assert.match(await model.heard(), /def split_evenly/, "claude's search works in the container");
    assert.equal(await onRemote("show", `main:${file}`), "HEALTH = 'ok'");
    assert.equal(await stack.asDeveloper("git rev-parse HEAD"), await onRemote("rev-parse", "main"));
    const { uid, gid } = fs.statSync(stack.path(`projects/sample/${file}`));
    assert.deepEqual({ uid, gid }, HOST_USER);
  });

  it("offers a command that the admin adds, after a restart", async () => {
    const front = "name: translate\ntitle: Translate\nkind: edit\ndescription: Put comments in English.";
    fs.writeFileSync(
      stack.path("prompts/edit/translate.md"),
      `---\n${front}\n---\nTranslate the comments.\n`,
    );
    assert.doesNotMatch(await stack.asDeveloper("gods commands --json"), /Put comments in English/);
    await stack.compose(["restart", "--no-deps", "pantheon-engine"]);
    await stack.up();
    assert.match(await stack.asDeveloper("gods commands --json"), /Put comments in English/);
  });

  it("has no prompt, claude or engine in any layer of the IDE's image", async () => {
    const needles = new Map([
      ...promptLines(),
      await programHead("claude"),
      await programHead("pantheon-engine"),
    ]);
    assert.deepEqual(await findInImage(docker, "pantheon-test/engine", needles), [...needles.keys()]);
    assert.deepEqual(await findInImage(docker, "pantheon-test/ide", needles), []);
  });

  it("gives keys to the engine's container alone: no image has one, nor the IDE's container", async () => {
    const keys = { MODEL_KEY, GIT_TOKEN, sshKey: sshKey.split("\n")[4] ?? "" };
    const needles = new Map(Object.entries(keys).map(([name, key]) => [name, Buffer.from(key)]));
    // The image of a container holds its variables and what it wrote, on top of the layers it was made from.
    const findInContainer = async (service: Service) =>
      findInImage(
        docker,
        await docker.run(["commit", "--pause=false", (await stack.inspect(service)).Id]),
        needles,
      );

    assert.deepEqual(await findInContainer("pantheon-engine"), [...needles.keys()]);
    assert.deepEqual(await findInContainer("ide"), []);
    assert.deepEqual(await findInImage(docker, "pantheon-test/engine", needles), []);
  });

  it("finishes a running job when it is stopped, and exits with 0", async () => {
    const file = "services/late/app.py";
    const model = await stack.model();
    await model.script(
      { holdAfter: 0, tools: [{ name: "Write", input: { file_path: file, content: "LATE = True\n" } }] },
      { text: "Added the service." },
    );
    await stack.asDeveloper("gods scaffold:service late --yes --detach");
    await model.heard();

    const since = `--since=${new Date().toISOString()}`;
    const releaseOnceStopping = async () => {
      await eventually(async () =>
        assert.match(await stack.compose(["logs", since, "pantheon-engine"]), /Stopping/),
      );
      await model.release();
    };
    await Promise.all([stack.compose(["stop", "ide", "pantheon-engine"]), releaseOnceStopping()]);

    assert.equal(await onRemote("show", `main:${file}`), "LATE = True");
    assert.equal((await stack.inspect("pantheon-engine")).State.ExitCode, 0);
    assert.equal((await stack.inspect("ide")).State.ExitCode, 0);
  });

  it("starts again with the password from .env, and without the sample once that is deleted", async () => {
    const password = 'a $password # with "signs"';
    stack.writeSettings({ PANTHEON_IDE_PASSWORD: password });
    fs.rmSync(stack.path("projects/sample"), { recursive: true });
    await stack.up();

    const logIn = (password: string) =>
      fetch(`${stack.url}/login`, {
        method: "POST",
        body: new URLSearchParams({ password }),
        redirect: "manual",
      });
    assert.equal(await stack.password(), password);
    assert.ok((await logIn(password)).headers.has("set-cookie"));
    assert.ok(!(await logIn(firstPassword)).headers.has("set-cookie"));
    assert.deepEqual(fs.readdirSync(stack.path("projects")).sort(), [".gitkeep", "mine"]);
  });
}

async function inBrowser(work: (ide: Workbench) => Promise<void>): Promise<void> {
  const { browser, page } = await launchBrowser();
  try {
    const ide = new Workbench(page);
    await ide.logIn(stack.url, await stack.password());
    await work(ide);
  } finally {
    await browser.close();
  }
}

/** Selects the sample's `shipping` function and picks an item of its menu. */
async function askForDocstrings(ide: Workbench, item: string): Promise<void> {
  await ide.openFile("bookshop/pricing.py");
  await ide.selectLines(14, 17);
  await ide.rightClick("def shipping", item);
}

/** Calls the engine as the extension does, and checks that the model was given this key. */
async function assertEditUses(key: string): Promise<void> {
  const model = await stack.model();
  await model.script({ text: "answer = 42\n" });
  const reply = await stack.asDeveloper(
    'curl -sS --json @- -H "Authorization: Bearer $(cat "$PANTHEON_TOKEN_FILE")" "$PANTHEON_URL/execute/interactive-diff"',
    JSON.stringify({ command: "refactor", filePath: "a.py", code: "a = 42\n" }),
  );
  assert.match(reply, /"newCode":"answer = 42\\n"/);
  assert.ok(JSON.stringify(await model.requests()).includes(key));
}

/** Puts the sample's history on the git host, which the IDE cannot reach, and makes that its origin. */
async function publishSample(): Promise<void> {
  const publicKey = fs.readFileSync(docker.path("key.pub"), "utf8");
  await stack.exec("git", ["tee", "/home/git/.ssh/authorized_keys"], publicKey);
  const bundle = await stack.asDeveloper("git bundle create --quiet - main | base64");
  await stack.exec("git", ["sh", "-c", "base64 --decode > /tmp/bundle"], bundle);
  await onRemote("fetch", "/tmp/bundle", "main:main");
  await stack.asDeveloper(`git remote add origin ${REMOTE}`);
}

function onRemote(...args: string[]): Promise<string> {
  return stack.compose(["exec", "-T", "--user=git", "git", "git", "--git-dir=/acme/bookshop.git", ...args]);
}

async function privileges(service: Service, pid: string) {
  const status = await stack.exec(service, ["cat", `/proc/${pid}/status`]);
  const field = (name: string) => new RegExp(`^${name}:\\s(\\S+)`, "m").exec(status)?.[1] ?? "";
  return {
    uid: field("Uid"),
    capabilities: parseInt(field("CapPrm"), 16),
    noNewPrivileges: field("NoNewPrivs") === "1",
  };
}

async function mounts(service: Service): Promise<string[]> {
  const { Mounts } = await stack.inspect(service);
  return Mounts.map((mount) => `${mount.Name ?? mount.Destination} ${mount.RW ? "rw" : "ro"}`).sort();
}

/** The longest line of each shipped prompt. */
function promptLines(): [string, Buffer][] {
  const files = fs.readdirSync(stack.path("prompts"), { recursive: true, encoding: "utf8" });
  const prompts = files.filter((file) => file.endsWith(".md") && !file.endsWith("translate.md"));
  assert.ok(prompts.includes("edit/add-docstrings.md"));
  return prompts.map((file) => {
    const lines = fs.readFileSync(stack.path(`prompts/${file}`), "utf8").split("\n");
    return [
      file,
      Buffer.from(lines.reduce((longest, line) => (line.length > longest.length ? line : longest))),
    ];
  });
}

/** The start of a program of the engine's image. It holds the build id, so no other program has it. */
async function programHead(name: string): Promise<[string, Buffer]> {
  const head = await stack.exec("pantheon-engine", [
    "sh",
    "-c",
    `head -c 4096 /usr/local/bin/${name} | base64`,
  ]);
  assert.equal(Buffer.from(head, "base64").length, 4096);
  return [name, Buffer.from(head, "base64")];
}
