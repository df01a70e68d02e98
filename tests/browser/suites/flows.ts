import assert from "node:assert/strict";
import fs from "node:fs";
import type { Step } from "../support/model.ts";
import { type Scene, scenario } from "../support/scene.ts";

const SOURCE = 'def health():\n    return "ok"\n';

/** Starts Scaffold Service from the palette, and confirms it. */
export async function scaffold({ ide, screenshot }: Scene, name: string): Promise<void> {
  await ide.command("Pantheon: Run Flow");
  await ide.pick("Scaffold Service");
  await ide.answer("The service's name", "../outside");
  await ide.page.locator(".quick-input-message", { hasText: "Start with a letter" }).waitFor();
  await ide.answer("Scaffold Service", name);
  await ide.choice("python").click();
  await ide.dialog.getByText(`Run Scaffold Service ${name}?`).waitFor();
  await screenshot("flow-confirmation");
  await ide.dialog.getByRole("button", { name: "Run" }).click();
}

/** Checks that the remote's newest commit is that service's, and that the project has it too. */
export function assertPushed({ installation }: Scene, name: string): void {
  const { remote, project } = installation;
  assert.match(
    installation.git(remote, "log", "-1", "--format=%an: %s"),
    new RegExp(`^Developer: .*${name}$`),
  );
  assert.equal(installation.git(project, "rev-parse", "HEAD"), installation.git(remote, "rev-parse", "main"));
  assert.equal(installation.git(project, "status", "--porcelain"), "");
}

function writes(name: string): Step {
  return { tools: [{ name: "Write", input: { file_path: `services/${name}/app.py`, content: SOURCE } }] };
}

export function flows(): void {
  scenario("a flow from the palette shows its progress and ends in a pushed commit", async (scene) => {
    const { ide, model, installation } = scene;
    await model.script(writes("billing"), { text: "Added the service.", holdAfter: 0 });
    await scaffold(scene, "billing");
    await ide.notification("services/billing/app.py").waitFor();
    await ide.expectStatus("working");
    await scene.screenshot("flow-progress");
    await model.release();
    await ide.notification(/Pushed/).waitFor();
    assertPushed(scene, "billing");
    assert.equal(fs.readFileSync(installation.path("shop/services/billing/app.py"), "utf8"), SOURCE);
  });

  for (const { title, question, words } of [
    { title: "Write Notes", question: "What should be done?", words: '--local, and "$HOME" too' },
    { title: "Tidy Notes", question: "This is optional", words: "" },
  ]) {
    scenario(
      `${title}, a flow without arguments, takes free text and shows its summary`,
      async ({ ide, model, installation }) => {
        const write = { name: "Write", input: { file_path: `notes/${title}.md`, content: "# Notes\n" } };
        await model.script({ tools: [write] }, { text: "The notes have a heading now." });
        await ide.command("Pantheon: Run Flow");
        await ide.pick(title);
        await ide.answer(question, words);
        await ide.dialog.filter({ hasText: words }).getByRole("button", { name: "Run" }).click();
        await ide.notification(/Pushed.*The notes have a heading now/).waitFor();
        if (words) assert.ok((await model.heard()).includes(words));
        assert.equal(installation.git(installation.remote, "show", `main:notes/${title}.md`), "# Notes");
      },
    );
  }

  scenario("cancelling a flow stops the model and pushes nothing", async (scene) => {
    const { ide, model, installation } = scene;
    const tip = installation.git(installation.remote, "rev-parse", "main");
    await model.script({ ...writes("unwanted"), holdAfter: 0 });
    await scaffold(scene, "unwanted");
    await model.heard();
    await ide.notification("Scaffold Service").getByRole("button", { name: "Cancel" }).click();
    await ide.notification(/cancelled/i).waitFor();
    await model.waitForHangUp();
    assert.equal(installation.git(installation.remote, "rev-parse", "main"), tip);
  });

  scenario("gods scaffold:service in the terminal ends in a pushed commit", async (scene) => {
    const { terminal } = scene.ide;
    await scene.model.script(writes("user-auth-api"), { text: "Added the service." });
    await terminal.open();
    await terminal.enter('gods scaffold:service "user-auth-api"; echo "status=$?"');
    await terminal.waitFor(/\[Y\/n\]/i);
    await terminal.enter("y");
    assert.match(await terminal.waitFor(/status=\d/), /services\/user-auth-api\/app\.py[^]*status=0/);
    await scene.screenshot("terminal");
    assertPushed(scene, "user-auth-api");
    await terminal.enter("exit");
    await scene.ide.page.locator(".terminal-wrapper.active").waitFor({ state: "hidden" });
  });
}
