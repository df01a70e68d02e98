// One engine and one page serve all tests, and each goes on from the one before.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import type { Browser, Page } from "playwright-core";
import { AdminScene } from "./support/adminScene.ts";
import { launchBrowser, REMOTE_NAME } from "./support/browser.ts";
import { REPOSITORY } from "./support/installation.ts";

const SCREENSHOTS = path.join(REPOSITORY, "tests/browser/screenshots-admin");
const MARKUP = `"><img id=planted src=x onerror=alert(1)>`;
const REVERSED = "invoice\u202Egpj.exe";
const FORMULA = `=HYPERLINK("x","数据")`;
const PROMPT = "Weigh marmalade against zeppelins.";
/** Made up, and in pieces so that no scanner takes it for real. */
const SECRET = ["ghp", "_", "R4tN8vXe2LqW7cZm5KdY9hBs3JfU6aGp1ToV"].join("");

const command = (prompt: string): string =>
  `---\nname: tidy\ntitle: Tidy\nkind: edit\ndescription: Tidy ${MARKUP}\n---\n${prompt}\n`;

describe("the admin page", () => {
  let scene: AdminScene;
  let browser: Browser;
  let page: Page;
  let [root, ann, flow] = ["", "", ""];
  let edits = 0;
  /** Script errors, breaches of the content security policy, and requests that should not be. */
  const faults: string[] = [];

  async function signIn(token: string, on = page): Promise<void> {
    await on.getByLabel("Admin token").fill(token);
    await on.getByRole("button", { name: "Sign in" }).click();
  }

  async function open(name: string): Promise<void> {
    await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
    await page.getByRole("heading", { level: 1, name }).waitFor();
  }

  /** Checks that hostile text has stayed text, and leaves a picture. */
  async function look(name: string): Promise<void> {
    await page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`) });
    assert.equal(await page.locator("#planted").count(), 0);
    const html = await page.content();
    for (const hidden of ["\u202E", "\u001B", SECRET, "marmalade", root])
      assert.ok(!html.includes(hidden), hidden);
    assert.deepEqual(faults, []);
  }

  async function cells(row: string): Promise<string[]> {
    const found = page.getByRole("row").filter({ hasText: row }).first();
    await found.waitFor();
    return (await found.getByRole("cell").allTextContents()).map((text) => text.replace(/\s+/g, " ").trim());
  }

  async function exported(): Promise<string> {
    const download = page.waitForEvent("download");
    await page.getByRole("link", { name: "Export CSV" }).click();
    return fs.readFileSync(await (await download).path(), "utf8");
  }

  /** Each costs $0.45. */
  async function edit(filePath: string, verdict?: string): Promise<string> {
    const usage = { input_tokens: 100_000, output_tokens: 10_000 };
    await scene.model.script({ text: "```python\nx = -1\n```", usage });
    const request = { command: "tidy", filePath, code: `x = ${edits++}\n` };
    const id = await scene.post(ann, "/execute/interactive-diff", request);
    if (verdict) await scene.post(ann, `/jobs/${id}/decision`, { verdict });
    return id;
  }

  before(async () => {
    fs.rmSync(SCREENSHOTS, { recursive: true, force: true });
    fs.mkdirSync(SCREENSHOTS);
    scene = await AdminScene.plan();
    await scene.start({
      "prompts/edit/tidy.md": command(PROMPT),
      "shop/client.py": `TOKEN = "${SECRET}"\nRETRIES = 1\n`,
    });
    root = scene.admin("token", "create", "root", "--admin");
    ann = scene.admin("token", "create", "ann");
    scene.admin("user", "set", "ann", "--budget", "50", "--commands", "tidy,scaffold:*");
    ({ browser, page } = await launchBrowser());
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(scene.adminUrl) || request.url().includes(root))
        faults.push(request.url());
    });
  });

  after(async () => {
    fs.writeFileSync(path.join(SCREENSHOTS, "engine.log"), await scene.stop());
    await browser.close();
  });

  it("is on its own listener, and shows nothing without a session", async () => {
    const headers = { authorization: `Bearer ${root}` };
    for (const route of ["/", "/spend", "/admin.css", "/sign-in"])
      assert.equal((await fetch(scene.apiUrl + route, { headers })).status, 404, route);
    const pages = "jobs jobs/0 jobs/0/diff spend acceptance users audit commands".split(" ");
    for (const route of [...pages, "jobs.csv", "spend.csv", "acceptance.csv", "audit.csv"]) {
      const response = await fetch(`${scene.adminUrl}/${route}`, { headers });
      assert.equal(response.status, 401, route);
      assert.match(
        response.headers.get("content-security-policy") ?? "",
        /^default-src 'none'; script-src 'self';/,
      );
    }
  });

  it("lets in only an admin, and then to the page that was asked for", async () => {
    const revoked = scene.admin("token", "create", "former", "--admin");
    scene.admin("token", "revoke", "former");
    await page.goto(`${scene.adminUrl}/spend`);
    for (const [token, why] of [
      ["nonsense", "not one that this engine made"],
      [revoked, "has been revoked"],
      [ann, "not an admin's"],
    ] as const) {
      await signIn(token);
      await page.getByRole("alert").filter({ hasText: why }).waitFor();
    }
    assert.deepEqual(await page.context().cookies(), []);
    await look("sign-in");
    await signIn(` ${root} `);
    await page.getByText("Nothing was spent").waitFor();

    const [cookie] = await page.context().cookies();
    assert.ok(cookie?.httpOnly);
    const headers = { authorization: `Bearer ${cookie.value}` };
    assert.equal((await fetch(`${scene.apiUrl}/status`, { headers })).status, 401);
  });

  it("follows a job as it runs", async () => {
    await open("Jobs");
    await page.getByText("No jobs yet").waitFor();
    await look("jobs-empty");
    const write = (file_path: string, content: string) => ({ name: "Write", input: { file_path, content } });
    const change = { file_path: "client.py", old_string: "RETRIES = 1", new_string: "RETRIES = 3" };
    await scene.model.script(
      { tools: [{ name: "Read", input: { file_path: "client.py" } }] },
      {
        tools: [
          { name: "Edit", input: change },
          write(`${MARKUP}.html`, `</td></table>${MARKUP}\n\u001B[31m${REVERSED}\n`),
        ],
      },
      { text: `Done. ${MARKUP} ${REVERSED}`, holdAfter: 1 },
    );
    const request = { command: "scaffold:feature", args: [`${MARKUP} ${REVERSED}`], repoUrl: scene.repoUrl };
    flow = await scene.post(ann, "/execute/git-flow", request);

    await page.getByText("1 running, 0 queued").waitFor();
    // The rows are read a moment before the counts.
    await page
      .getByRole("row")
      .filter({ hasText: "scaffold:feature" })
      .getByText("Running")
      .first()
      .waitFor();
    const row = await cells("scaffold:feature");
    assert.deepEqual(row.slice(0, 2), ["Running", `scaffold:feature ${MARKUP} invoice⟨U+202E⟩gpj.exe`]);
    await page.getByRole("link", { name: "scaffold:feature" }).click();
    await page.locator(".log").getByText(`${MARKUP}.html`).waitFor();
    await look("job-running");
    await scene.model.release();
    await page.getByRole("heading", { name: "scaffold:feature Succeeded" }).waitFor();
    await page.getByText(`Done. ${MARKUP}`).waitFor();
    await look("job-log");
  });

  it("shows a diff without its secrets, and says that an edit has none", async () => {
    await page.getByRole("link", { name: "Diff" }).click();
    assert.deepEqual(await cells("TOKEN"), ["1", "1", "", 'TOKEN = "[secret]"']);
    assert.deepEqual(await cells("RETRIES = 1"), ["2", "", "−", "RETRIES = 1"]);
    assert.deepEqual(await cells("</table>"), ["", "1", "+", `</td></table>${MARKUP}`]);
    assert.deepEqual(await cells("invoice"), ["", "2", "+", "⟨U+001B⟩[31minvoice⟨U+202E⟩gpj.exe"]);
    await look("job-diff");
    await page.goto(`${scene.adminUrl}/jobs/${await edit(FORMULA, "rejected")}/diff`);
    await page.getByText("An edit’s code is not kept").waitFor();
    await look("job-edit");
  });

  it("shows a broken prompt file, and each version's acceptance", async () => {
    await open("Commands");
    const first = (await cells("edit/tidy.md"))[3];
    scene.write("prompts/edit/tidy.md", command(PROMPT).replace("\n---", ""));
    await page.getByText(/edit\/tidy.md:1: .* last good version stays/).waitFor();
    assert.equal((await cells("edit/tidy.md"))[3], first);
    await look("commands");
    scene.write("prompts/edit/tidy.md", command(`${PROMPT} Twice.`));
    await page.getByText("last good version").waitFor({ state: "hidden" });
    const second = (await cells("edit/tidy.md"))[3];

    for (const verdict of ["accepted", "accepted", "partlyAccepted", "rejected", undefined])
      await edit("orders/checkout.py", verdict);
    await open("Acceptance");
    assert.ok(first && second);
    assert.deepEqual((await cells(second)).slice(1, 8), [`${second} current`, "75%", "", "2", "1", "1", "1"]);
    assert.deepEqual((await cells(first)).slice(1, 8), [first, "0%", "", "0", "0", "1", "0"]);
    await look("acceptance");
    assert.match(await exported(), /,5,2,1,1,0\.75,/);
  });

  it("charts what was spent", async () => {
    await open("Spend");
    assert.deepEqual(await cells("tidy"), ["tidy", "", "6", "$2.70"]);
    const heights = await page
      .locator(".day .colour-0")
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().height));
    assert.ok(Math.max(...heights) > 50, `${heights.join()} pixels`);
    await look("spend");
    await page.emulateMedia({ colorScheme: "dark" });
    await look("spend-dark");
    await page.emulateMedia({ colorScheme: "light" });
    assert.match(await exported(), /\r\n"\d{4}-\d\d-\d\d","ann","tidy",6,600000,60000,2\.7\r\n/);
  });

  it("filters, pages and exports jobs", async () => {
    await open("Jobs");
    await look("jobs");
    while (edits < 52) await edit("a.py");
    await page.getByLabel("Command").selectOption("tidy");
    await page.getByRole("button", { name: "Filter" }).click();
    await page.waitForURL(/command=tidy/);
    await page.getByRole("link", { name: "Older" }).click();
    await page.getByRole("link", { name: "Newest" }).waitFor();
    const listed = await page.locator("tbody td:nth-child(2)").allTextContents();
    assert.deepEqual(listed, ["tidy orders/checkout.py", `tidy ${FORMULA}`]);

    const csv = await exported();
    assert.ok(csv.startsWith('\uFEFF"job","started"'));
    assert.equal(csv.split("\r\n").length, 1 + 52 + 1);
    assert.ok(csv.includes(`,"tidy","'=HYPERLINK(""x"",""数据"")",`), csv);
  });

  it("works behind a TLS proxy, and takes no order from another origin", async () => {
    const origin = `https://${REMOTE_NAME}:${await scene.startTlsProxy()}`;
    const proxied = await browser.newPage({ ignoreHTTPSErrors: true });
    await proxied.goto(`${origin}/users`);
    await signIn(root, proxied);
    const id = await proxied.locator("tr", { hasText: "ann" }).locator("[name=id]").getAttribute("value");
    const [cookie] = await proxied.context().cookies();
    assert.deepEqual([cookie?.name, cookie?.secure], ["__Host-pantheon-admin", true]);

    // Another port is the same site, so the browser sends the cookie along.
    const neighbour = `https://${REMOTE_NAME}/`;
    const body = `<form method=post action="${origin}/users/revoke"><button name=id value=${id ?? ""}>Go</button>`;
    await proxied.route(neighbour, (route) => route.fulfill({ contentType: "text/html", body }));
    await proxied.goto(neighbour);
    await proxied.getByRole("button").click();
    await proxied.getByText("came from another site").waitFor();
    assert.match(scene.admin("token", "list", "ann"), /\tvalid$/);

    await proxied.goto(origin);
    await proxied.getByRole("button", { name: "Sign out" }).click();
    await proxied.getByLabel("Admin token").waitFor();
    assert.deepEqual(await proxied.context().cookies(), []);
    await proxied.close();
  });

  it("revokes a token, and audits that", async () => {
    await open("Users");
    assert.match(
      (await cells("scaffold:*")).join("|"),
      /^ann\|\$23\.\d\d of \$50\.00\|All\|tidy scaffold:\*\|/,
    );
    await look("users");
    await page.getByRole("button", { name: /^Revoke the token .* of ann$/ }).click();
    await look("users-revoke");
    await page.getByRole("button", { name: "Revoke it" }).click();
    await page.getByText("of ann is revoked").waitFor();
    const headers = { authorization: `Bearer ${ann}` };
    assert.equal((await fetch(`${scene.apiUrl}/status`, { headers })).status, 401);

    await open("Audit");
    assert.match((await cells("token_revoked")).join("|"), /\|ann\|token_revoked\|by root token \w+$/);
    await look("audit");
    await page.getByLabel("User").selectOption("root");
    await page.getByLabel("Contains").fill(flow);
    await page.getByRole("button", { name: "Filter" }).click();
    await page.waitForURL(/user=root/);
    assert.deepEqual((await cells(flow)).slice(2), ["root", "diff_viewed", `job ${flow} owner ann`]);
    assert.equal((await exported()).split("\r\n").length, 1 + 1 + 1);
    assert.match(scene.admin("audit", "verify"), /are whole/);
  });

  it("outlives a restart, and ends with its token", async () => {
    await open("Jobs");
    const warning = page.getByText("The engine does not answer");
    await scene.stopEngine();
    await warning.waitFor();
    await scene.startEngine();
    await warning.waitFor({ state: "hidden" });
    assert.ok(await page.getByRole("button", { name: "Sign out" }).isVisible());
    scene.admin("token", "revoke", "root");
    await page.getByText("Your session has ended").waitFor();
    await look("ended");
  });
});
