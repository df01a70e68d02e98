import assert from "node:assert/strict";
import { type Scene, scenario } from "../support/scene.ts";
import { DOCUMENTED, fenced, PLAIN } from "./samples.ts";

/** Starts Add Docstrings, and holds the model before the last function. The leak guard keeps back a few words. */
async function startAndHold({ ide, model }: Scene): Promise<void> {
  const text = fenced(DOCUMENTED);
  await model.script({ text, holdAfter: text.indexOf("def three") });
  await ide.selectLines(1, 8);
  await ide.command("Pantheon: Add Docstrings");
  await ide.diff.waitForText('"""Give one."""');
  await ide.diff.waitForText("return 3");
}

export function streaming(): void {
  scenario(
    "the diff opens before the model's first word; Escape stops the model",
    async ({ ide, model, open }) => {
      await open("silent.py", PLAIN);
      await model.script({ text: fenced(DOCUMENTED), holdAfter: 0 });
      await ide.selectLines(1, 8);
      await ide.command("Pantheon: Add Docstrings");
      await ide.diff.remark("Thinking…").waitFor();
      await ide.diff.expectProposed(PLAIN);
      await model.heard();
      await ide.press("Escape");
      await ide.diff.closed();
      await model.waitForHangUp();
    },
  );

  scenario("the diff fills as the model writes, and what it has not reached stays", async (scene) => {
    const { ide, model } = scene;
    const file = await scene.open("filling.py", PLAIN);
    await startAndHold(scene);
    await ide.diff.remark("Writing…").waitFor();
    await ide.diff.right.locator(".line-insert").first().waitFor();
    assert.equal(await ide.diff.left.locator(".line-delete").count(), 0);
    await ide.expectStatus("working");
    await scene.screenshot("streaming");
    assert.equal(await ide.diff.button("Accept").count(), 0);
    await ide.press("Control+Enter");

    await model.release();
    await ide.diff.expectProposed(DOCUMENTED);
    await ide.expectStatus("ready");
    await ide.diff.reject();
    await ide.expectText(PLAIN);
    assert.equal(file.bytes().toString(), PLAIN);
  });

  scenario("the diff scrolls along with the model", async ({ ide, model, open }) => {
    // Smaller numbers could be a text's bytes, which the leak guard would keep back.
    const numbers = Array.from({ length: 200 }, (_, line) => 1000 + line);
    const values = (sign: string): string =>
      numbers.map((number) => `value_${number} = ${number % 5 ? "" : sign}${number}\n`).join("");
    await open("scroll.py", values(""));
    const text = fenced(values("-"));
    await model.script({ text, holdAfter: text.indexOf("value_1156") });
    await ide.press("Control+a");
    await ide.command("Pantheon: Refactor");
    await ide.diff.waitForText("value_1150 = -1150");
    await model.release();
    await ide.diff.lens("Accept hunk 1 (Alt+Enter)").waitFor();
    await ide.diff.reject();
  });

  scenario("Cancel stops the model, and so does closing the diff", async (scene) => {
    const { ide, model } = scene;
    await scene.open("cancel.py", PLAIN);
    await startAndHold(scene);
    await ide.diff.button("Cancel").click();
    await ide.diff.closed();
    await model.waitForHangUp();

    await startAndHold(scene);
    await ide.closeTab("cancel.py: Add Docstrings (Pantheon)");
    await model.waitForHangUp();
    await ide.expectStatus("ready");
    await ide.expectText(PLAIN);
  });

  scenario(
    "a reply that is cut off is an error, not a proposal",
    async ({ ide, model, open, screenshot }) => {
      await open("cut.py", PLAIN);
      await model.script({ text: DOCUMENTED.slice(0, 50), stopReason: "max_tokens" });
      await ide.selectLines(1, 8);
      await ide.command("Pantheon: Add Docstrings");
      await ide.notification(/limit/i).waitFor();
      await ide.diff.closed();
      await screenshot("error");
      await ide.expectText(PLAIN);
    },
  );

  scenario(
    "a reply that changes nothing says so, with no link made of a file's name",
    async ({ ide, model, open }) => {
      await open("[run](command:noop).py", PLAIN);
      await model.script({ text: fenced(PLAIN) });
      await ide.selectLines(1, 8);
      await ide.command("Pantheon: Optimize");
      const message = ide
        .notification("Optimize found nothing to change")
        .locator(".notification-list-item-message");
      assert.match(await message.innerText(), /command:noop/);
      assert.equal(await message.locator("a").count(), 0);
      await ide.diff.closed();
    },
  );
}
