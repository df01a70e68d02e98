// deploy/team: the admin's commands, on the installation that developers.ts has set up.

import assert from "node:assert/strict";
import fs from "node:fs";
import { it } from "node:test";
import { eventually } from "../../browser/support/wait.ts";
import { TEAM_ALONE } from "../support/images.ts";
import { run } from "../support/run.ts";
import { docker, stack, team } from "../support/scene.ts";
import { DOMAIN } from "../support/team.ts";

/** Every file that the tests make, with its kind, mode, owner, links and content. */
const WORK =
  "find ~/kept /projects/kept -printf '%p %y %m %U %n %l\\n' | sort; cat ~/kept/* /projects/kept/*; git log --oneline";
const VERIFY = 'verify: { image: "node:22-slim", commands: ["node --version"] }';

export function upkeep(): void {
  it("refuses a bad name or use, and changes nothing", async () => {
    const state = () => team.shell("team list; docker volume ls --quiet; docker network ls --quiet");
    const before = await state();
    for (const name of [
      "",
      "Zoe",
      "zoë",
      "a b",
      "a.b",
      "a_b",
      "../a",
      "-a",
      "a-",
      "1",
      "a\nb",
      "a".repeat(33),
    ]) {
      await assertRefused(["add", name], /cannot be a name/);
    }
    await assertRefused(["add", "api"], /one of the engine's hosts/);
    await assertRefused(["add", "zoe"], /has an IDE already/);
    await assertRefused(["add", "cy", "--name", "Cy"], /A name and an email go together/);
    for (const command of ["remove", "reset-login", "renew-token"]) {
      await assertRefused([command, "cy"], /no developer named cy/);
    }
    await assertRefused(["backup", "cy", "cy.tar.gz"], /no volumes/);
    await assertRefused(["remove", "zoe", "bo-2"], /^Usage/);
    const files = "COMPOSE_FILE=docker-compose.yml:./docker-compose.admin.yml";
    assert.match(await team.shell(`! ${files} team list 2>&1`), /Take it out of COMPOSE_FILE/);
    assert.equal(await state(), before);
  });

  it("resets a login, which ends the old password and its sessions", async () => {
    const [old, cookie] = [team.password("bo-2"), (await team.logIn("bo-2"))?.split(";")[0] ?? ""];
    const status = async () => (await team.call("bo-2", "/manifest.json/x", { headers: { cookie } })).status;
    assert.notEqual(await status(), 401);
    await team.giveLogin("reset-login", "bo-2");
    assert.equal(await status(), 401);
    assert.equal(await team.logIn("bo-2", old), undefined);
    assert.ok(await team.logIn("bo-2"));
  });

  it("renews the IDE's token without a restart, and leaves a laptop's", async () => {
    const [old, laptop] = [await team.token("bo-2"), await team.run("engine", "token", "create", "bo-2")];
    await team.as("bo-2", "setsid sleep 999 &>/dev/null &");
    await team.run("renew-token", "bo-2");
    assert.deepEqual([await team.accepts(old), await team.accepts(laptop)], [false, true]);
    assert.match(await team.as("bo-2", "pgrep -x sleep; gods commands"), /add-docstrings/);
  });

  it("removes a developer with all their tokens, and brings their work back with them", async () => {
    await team.as(
      "bo-2",
      `mkdir ~/kept /projects/kept; echo home > ~/kept/.é; cd /projects/kept
      echo work > 'a b'; chmod 750 'a b'; ln 'a b' hard; ln -s ../sample/bookshop/pricing.py home; cp hard ~/kept`,
    );
    const work = await team.as("bo-2", WORK);
    const [password, token] = [team.password("bo-2"), await team.token("bo-2")];
    const laptop = await team.run("engine", "token", "create", "bo-2");

    await team.run("remove", "bo-2");
    assert.match(await team.run("list"), /^bo-2\tremoved$/m);
    assert.deepEqual([await team.accepts(token), await team.accepts(laptop)], [false, false]);
    assert.equal((await team.call("bo-2", "/login")).status, 502);
    assert.doesNotMatch(await team.shell("docker network ls; docker ps --all"), /bo-2/);

    assert.match(await team.giveLogin("add", "bo-2"), /earlier work is back/);
    assert.equal(await team.as("bo-2", WORK), work);
    assert.equal(await team.logIn("bo-2", password), undefined);
    assert.ok(await team.accepts(await team.token("bo-2")));
  });

  it("backs up a developer's work, and restores it whole or not at all", async () => {
    const work = await team.as("bo-2", WORK);
    await team.run("backup", "bo-2", "bo's work.tar.gz");
    const file = docker.path("bo's work.tar.gz");
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    assert.doesNotMatch(await run("tar", ["--list", "--file", file]), /pantheon\/password/);
    await assertRefused(["backup", "bo-2", file], /exists/);

    await team.as("bo-2", "rm -r ~/kept/.é /projects/kept/hard; echo later > /projects/kept/later");
    const later = await team.as("bo-2", WORK);
    const bytes = fs.readFileSync(file);
    fs.writeFileSync(docker.path("cut.tar.gz"), bytes.subarray(0, bytes.length - 100));
    await assertRefused(["restore", "bo-2", file], /add --replace/);
    await assertRefused(["restore", "bo-2", "cut.tar.gz", "--replace"], /Nothing was changed/);
    await assertRefused(["restore", "cy", stack.path("README.md")], /Nothing was changed/);
    assert.equal(await team.as("bo-2", WORK), later);
    assert.doesNotMatch(await team.run("list"), /^cy/m);

    await team.run("restore", "bo-2", file, "--replace");
    assert.equal(await team.as("bo-2", WORK), work);
    assert.ok(await team.logIn("bo-2"));

    // As on a new host.
    await team.shell("team backup bo-2 - | team restore cy -");
    await team.giveLogin("add", "cy");
    assert.equal(await team.as("cy", `touch ~/new /projects/new; ${WORK}`), work);
    await team.run("remove", "cy");
  });

  it("minds the projects of a developer whose home is gone", async () => {
    const volumes = () => docker.run(["volume", "ls", "--quiet", "--filter=name=pantheon_ide_cy_"]);
    await docker.run(["volume", "rm", "pantheon_ide_cy_home"]);
    assert.match(await team.run("list"), /^cy\tremoved$/m);
    await assertRefused(["restore", "cy", "bo's work.tar.gz"], /add --replace/);
    await assertRefused(["restore", "cy", "cut.tar.gz", "--replace"], /Nothing was changed/);
    assert.match(await team.shell("team backup cy - | tar --list --gzip"), /^projects\/new$/m);
    assert.equal(await volumes(), "pantheon_ide_cy_projects");
  });

  it("takes the admin's own certificate, and keeps the old proxy if that is broken", async () => {
    const [cert, key] = [stack.path("local/tls/cert.pem"), stack.path("local/tls/key.pem")];
    fs.writeFileSync(cert, "Not a certificate");
    await assertRefused(["up", "--no-build"], /needs both/);
    fs.writeFileSync(key, "Not a key");
    await assertRefused(["up", "--no-build"], /nothing was changed/);
    assert.ok(await team.logIn("zoe"));

    await run("openssl", [
      ..."req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=Team".split(" "),
      ...["-addext", `subjectAltName=DNS:*.${DOMAIN}`, "-out", cert, "-keyout", key],
    ]);
    fs.chownSync(key, 1234, 1234);
    fs.chmodSync(key, 0o600);
    await team.run("up", "--no-build");
    team.ca = fs.readFileSync(cert, "utf8");
    assert.ok(await team.logIn("zoe"));
    assert.match(await team.as("zoe", "gods commands"), /add-docstrings/);
    await assertRefused(["ca"], /no private CA/);
    assert.doesNotMatch(await run("git", ["status", "--porcelain"], { cwd: stack.folder }), /local/);
  });

  it("stops everything, puts the engine back to a backup, and starts the IDEs after a broken one", async () => {
    await team.shell("team engine backup - > earlier.backup");
    await team.run("engine", "user", "set", "later", "--budget=1");
    await team.run("down");
    assert.equal(await docker.run(["ps", "--all", "--quiet"]), "");
    assert.match(await team.run("list"), /^zoe\tstopped/m);

    await team.shell("docker volume rm pantheon_engine-data; team engine restore - < earlier.backup");
    // With its name taken, the first developer's container cannot be made.
    await docker.run(["create", "--name=pantheon_ide_bo-2", "pantheon-test/ide"]);
    await assertRefused(["up", "--no-build"], /but the IDEs of: bo-2\./);
    assert.doesNotMatch(await team.run("engine", "user", "list"), /later/);
    assert.match(await team.as("zoe", "gods commands"), /add-docstrings/);
    await docker.run(["rm", "--volumes", "pantheon_ide_bo-2"]);
  });

  it("moves to two engines on PostgreSQL, with the drydock, and everyone's logins stay", async () => {
    const token = await team.token("zoe");
    await team.run("down");
    const key = await team.shell("team engine backup - > engine.backup; tar -xOf engine.backup signing-key");

    stack.addSettings({ PANTHEON_TEAM_REPLICAS: "2", COMPOSE_PROFILES: "drydock" });
    if (TEAM_ALONE) await stack.buildDrydock();
    await assertRefused(["up", "--no-build"], /needs a postgres:\/\/ URL/);
    stack.addSettings({
      PANTHEON_DATABASE_URL: "postgres://postgres@database.test/postgres",
      PANTHEON_SIGNING_KEY: key,
    });
    await team.run("compose", "up", "--no-build", "--detach", "model");
    const database = ["--network=pantheon_engine-egress", "--network-alias=database.test", "--name=database"];
    await docker.run(["run", "--detach", ...database, "pantheon-test/postgres"]);
    await eventually(() => docker.run(["exec", "database", "pg_isready"]));
    await team.shell("team engine restore - < engine.backup");
    await team.run("up", "--no-build");

    assert.ok(await team.logIn("zoe"));
    await docker.run(["tag", "pantheon-test/node", "node:22-slim"]);
    await team.as("zoe", `mkdir .pantheon; echo '${VERIFY}' > .pantheon/config.yaml`);
    assert.match(await team.as("zoe", "gods run -- node --print 6\\*7"), /^42$/m);
    for (const replica of ["pantheon-pantheon-engine-1", "pantheon-pantheon-engine-2"]) {
      await docker.run(["kill", replica]);
      assert.ok(await team.accepts(token));
      await docker.run(["start", replica]);
      await eventually(() => docker.run(["exec", replica, "pantheon-engine", "health"]));
    }
  });
}

async function assertRefused(args: string[], message: RegExp): Promise<void> {
  const { status, stderr } = await team.attempt(...args);
  assert.notEqual(status, 0, args.join(" "));
  assert.match(stderr, message);
}
