// Both workflows, away from the checkout: from the packages, and from what `cargo install` made.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { DOCUMENTED, fenced, PLAIN } from "./suites/samples.ts";
import { REPOSITORY } from "./support/installation.ts";
import { Outside, type Team } from "./support/outside.ts";
import { eventually } from "./support/wait.ts";
import type { Workbench } from "./support/workbench.ts";

const { PANTHEON_TEST_PACKAGES: PACKAGES, PANTHEON_TEST_INSTALLED: INSTALLED } = process.env;
const SOURCE = 'def health():\n    return "ok"\n';
const FILES = {
  "shop.py": PLAIN,
  // No workspace may name the program that is given the token.
  ".vscode/settings.json": JSON.stringify({ "pantheon.godsPath": "/bin/false" }),
};

assert.ok(PACKAGES ?? INSTALLED, "Run `cargo xtask test packages` or `cargo xtask test install`.");
if (PACKAGES) test("the packages, signed in through the editor", (t) => fromPackages(t, PACKAGES));
if (INSTALLED) test("cargo's programs, signed in by gods login", (t) => fromCargo(t, INSTALLED));

async function fromPackages(t: TestContext, packages: string): Promise<void> {
  const outside = new Outside("packages");
  t.after(() => outside.stop());
  const [admins, developers] = [
    await unpack(outside, packages, "admins"),
    await unpack(outside, packages, "developers"),
  ];
  const [engine, gods] = [path.join(admins, "pantheon-engine"), path.join(developers, "gods")];
  const extension = `${developers.replace(/gods(-[^/]*)$/, "pantheon$1")}.vsix`;
  const team = await outside.startEngine(engine, FILES);
  await assert.rejects(outside.run("gods", ["--version"], outside.folder), { code: "ENOENT" });
  const ide = await outside.startEditor(extension);

  await ide.expectStatus("signed out");
  await outside.screenshot("offer");
  await ide.notification("Sign in to your team's engine").getByRole("button", { name: "Sign In" }).click();
  await ide.answer("The engine's address", team.front.url);
  await ide.page.locator(".quick-input-box input[type=password]").fill(team.token);
  await outside.screenshot("token");
  await ide.press("Enter");
  await ide.dialog.getByText("is not trusted").waitFor();
  await outside.screenshot("private-ca");
  await ide.dialog.getByRole("button", { name: "Choose CA File…" }).click();
  await ide.choice("shop").waitFor();
  await ide.page.locator(".quick-input-box input").fill(team.front.ca);
  await ide.choice("ca.pem").waitFor();
  await outside.screenshot("ca-file");
  await ide.press("Enter");
  await ide.notification(/Signed in to .* as alice/).waitFor();
  await ide.expectStatus("ready");
  await outside.screenshot("signed-in");

  await acceptAnEdit(outside, team, ide);
  // The terminal has the bundled gods, and git there has the login and its CA.
  await ide.terminal.open();
  await ide.terminal.enter('gods connect && git commit -qam Document && git push -q; echo "status=$?"');
  assert.match(await ide.terminal.waitFor(/status=\d/), /through the engine[^]*status=0/);
  assert.equal(await outside.git(outside.remote, "show", "main:shop.py"), DOCUMENTED.trim());
  await scaffoldInAClone(outside, team, gods);

  await ide.command("Pantheon: Sign Out");
  await ide.expectStatus("signed out");
  await assert.rejects(outside.run(gods, ["jobs"], outside.folder), /No token/);
  await ide.command("Pantheon: Run Flow");
  await ide.notification("You are not signed in").getByRole("button", { name: "Sign In" }).waitFor();

  const prompt = longestLine(path.join(REPOSITORY, "prompts/edit/add-docstrings.md"));
  const holders = (folder: string) => outside.run("grep", ["-rlF", "--", prompt, folder], outside.folder);
  assert.equal(await holders(admins), engine);
  for (const folder of [developers, "extensions"]) await assert.rejects(holders(folder), { code: 1 });
}

async function fromCargo(t: TestContext, prefix: string): Promise<void> {
  const outside = new Outside("install");
  t.after(() => outside.stop());
  const bin = outside.path("home/.cargo/bin");
  fs.cpSync(path.join(prefix, "bin"), bin, { recursive: true });
  for (const file of [".profile", ".bashrc"]) outside.write(`home/${file}`, `PATH='${bin}':$PATH\n`);
  const team = await outside.startEngine(path.join(bin, "pantheon-engine"), FILES);
  const gods = path.join(bin, "gods");
  await outside.run(gods, ["login", team.front.url, "--ca", team.front.ca], outside.folder, {
    input: team.token,
  });

  // This one has no gods inside.
  const ide = await outside.startEditor(path.join(REPOSITORY, "ide/extension/dist/pantheon.vsix"));
  await ide.expectStatus("ready");
  await acceptAnEdit(outside, team, ide);
  await scaffoldInAClone(outside, team, gods);
  await ide.command("Pantheon: Sign Out");
  await ide.expectStatus("signed out");
}

/** Checks and unpacks a folder of `cargo xtask dist` as its reader would, and gives the archive's folder. */
async function unpack(outside: Outside, packages: string, readers: string): Promise<string> {
  const folder = outside.path(readers);
  fs.cpSync(path.join(packages, readers), folder, { recursive: true });
  const names = fs.readdirSync(folder).filter((name) => name !== "SHA256SUMS");
  const checked = await outside.run("sha256sum", ["--check", "SHA256SUMS"], folder);
  assert.deepEqual(
    checked.split("\n"),
    names.map((name) => `${name}: OK`),
  );
  const [archive, ...others] = names.filter((name) => name.endsWith(".tar.gz"));
  assert.ok(archive && others.length === 0, `${readers} holds ${names.join(", ")}`);
  await outside.run("tar", ["-xzf", archive], folder);
  return path.join(folder, path.basename(archive, ".tar.gz"));
}

async function acceptAnEdit(outside: Outside, { model }: Team, ide: Workbench): Promise<void> {
  const file = path.join(outside.project, "shop.py");
  await model.script({ text: fenced(DOCUMENTED) });
  await ide.openFile(file);
  await ide.selectLines(1, 8);
  await ide.rightClick("def one", "Pantheon: Add Docstrings");
  await ide.diff.button("Accept").waitFor();
  await outside.screenshot("edit");
  await ide.diff.accept();
  await eventually(() => assert.equal(fs.readFileSync(file, "utf8"), DOCUMENTED));
}

async function scaffoldInAClone(outside: Outside, { model }: Team, gods: string): Promise<void> {
  const [file, clone] = ["services/billing/app.py", outside.path("home/second")];
  await model.script(
    { tools: [{ name: "Write", input: { file_path: file, content: SOURCE } }] },
    { text: "Added it." },
  );
  await outside.run(gods, ["clone", `file://${outside.remote}`, clone], outside.folder);
  await outside.run(gods, ["scaffold:service", "billing", "--yes"], clone);
  assert.equal(await outside.git(outside.remote, "show", `main:${file}`), SOURCE.trim());
  assert.equal(
    await outside.git(clone, "rev-parse", "HEAD"),
    await outside.git(outside.remote, "rev-parse", "main"),
  );
}

function longestLine(file: string): string {
  const lines = fs.readFileSync(file, "utf8").split("\n");
  return lines.reduce((longest, line) => (line.length > longest.length ? line : longest));
}
