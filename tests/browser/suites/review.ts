import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { REPOSITORY } from "../support/installation.ts";
import { ProjectFile, scenario } from "../support/scene.ts";
import { eventually } from "../support/wait.ts";
import { DOCUMENTED, fenced, functions, PLAIN, propose } from "./samples.ts";

const TOGGLE_SIDE_BAR = "Control+b";
const DOCSTRINGS = {
  "def subtotal(cart, coupon=None):\n": `    """Return the price of the goods, rounded to cents.

    A coupon applies only once its minimum is reached.
    """\n`,
  "def shipping(cart, zone):\n": `    """Return the postage, judged before any coupon."""\n`,
  "async def reserve(cart, stock):\n": `    """Hold all of the cart or none, and return the hold's id.

    Raises:
        OutOfStock: If any line cannot be filled.
    """\n`,
};

export function review(): void {
  scenario(
    "select, right-click, Accept; one undo takes it back",
    async ({ ide, model, installation, screenshot }) => {
      const file = new ProjectFile(installation.path("shop/orders/checkout.py"));
      const original = file.bytes().toString();
      let documented = original;
      for (const [header, docstring] of Object.entries(DOCSTRINGS)) {
        documented = documented.replace(header, header + docstring);
      }
      await model.script({ text: fenced(documented.slice(documented.indexOf("def subtotal"))) });

      await ide.press(TOGGLE_SIDE_BAR);
      await ide.openFile(file.path);
      await ide.selectLines(9, 28);
      await ide.rightClick("def subtotal", "Pantheon: Add Docstrings");
      await ide.diff.lens("Accept hunk 3").waitFor();
      await ide.diff.right.locator(".line-insert").first().waitFor();
      await ide.page.mouse.move(0, 0);
      const picture = await screenshot("review");
      await ide.press(TOGGLE_SIDE_BAR);
      if (process.env.PANTHEON_UPDATE_SCREENSHOT)
        fs.cpSync(picture, path.join(REPOSITORY, "docs/images/review.png"));
      assert.equal(file.bytes().toString(), original);
      const heard = await model.heard();
      for (const sent of ["orders/checkout.py", "FREE_SHIPPING = Decimal", "Money is a `Decimal`"]) {
        assert.ok(heard.includes(sent), `the model did not get ${sent}`);
      }

      await ide.diff.accept();
      await file.expect(documented);
      await ide.press("Control+z");
      await ide.expectText(original);
    },
  );

  scenario("hunks by mouse: Reject one, undo another, Accept the rest", async (scene) => {
    const { diff } = scene.ide;
    const file = await scene.open("mouse.py", PLAIN);
    await propose(scene);
    await diff.lens("Reject hunk 2").click();
    await diff.expectProposed(functions("one", "three"));
    await diff.lens("Undo hunk 2").waitFor();
    await diff.lens("Reject hunk 3").click();
    await diff.expectProposed(functions("one"));
    await diff.lens("Undo hunk 3").waitFor();
    await scene.screenshot("hunks");
    await diff.lens("Undo hunk 3").click();
    await diff.expectProposed(functions("one", "three"));
    await diff.accept();
    await file.expect(functions("one", "three"));
  });

  scenario("Reject Rest applies only what was accepted", async (scene) => {
    const { diff } = scene.ide;
    const file = await scene.open("rest.py", PLAIN);
    await propose(scene);
    await diff.lens("Accept hunk 2").click();
    await diff.lens("Undo hunk 2").waitFor();
    assert.equal(file.bytes().toString(), PLAIN);
    await diff.button("Reject Rest").click();
    await file.expect(functions("two"));
  });

  scenario("hunks by key: deciding the last one ends the review", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("keys.py", PLAIN);
    await propose(scene);
    await ide.press("Alt+ArrowDown");
    await ide.diff.lens("Accept hunk 2 (Alt+Enter)").waitFor();
    await ide.press("Control+End");
    await ide.diff.lens("Accept hunk 3 (Alt+Enter)").waitFor();
    await ide.press("Alt+Enter", "Alt+Backspace", "Alt+Enter");
    await file.expect(functions("two", "three"));
  });

  scenario(
    "Reject and Accept by key; a key that repeats does not edit the file behind the diff",
    async (scene) => {
      const { ide } = scene;
      const file = await scene.open("whole.py", PLAIN);
      await propose(scene);
      await ide.hold("Control", "Backspace", ide.diff.closed());
      await ide.expectText(PLAIN);
      await propose(scene);
      await ide.hold("Control", "Enter", ide.diff.closed());
      await ide.expectText(DOCUMENTED);
      await file.expect(DOCUMENTED);

      // Once they have rested, the keys are the editor's again.
      await ide.press("Control+End");
      await eventually(async () => {
        await pause(1000);
        await ide.press("Control+Enter");
        await ide.tab("whole.py").and(ide.page.locator(".dirty")).waitFor({ timeout: 1000 });
      });
    },
  );

  scenario("two proposals for one file both land, and a key that repeats decides only one", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("both.py", PLAIN);
    await propose(scene, 'def three():\n    """Give three."""\n    return 3\n', 7, 8);
    for (const decide of ["Backspace", "Enter"]) {
      await ide.openFile(file.path);
      await propose(scene, 'def one():\n    """Give one."""\n    return 1\n', 1, 2);
      await ide.proposals.getByText("2 proposals").waitFor();
      await ide.closeTab("both.py");
      await ide.hold("Control", decide, ide.proposals.getByText("1 proposal").waitFor());
    }
    await file.expect(functions("one"));
    await ide.proposals.click();
    await ide.diff.accept();
    await file.expect(functions("one", "three"));
  });

  scenario("a revision builds on the proposal, which outlives one that is cancelled", async (scene) => {
    const { ide, model } = scene;
    const file = await scene.open("revise.py", PLAIN);
    await propose(scene);
    const revised = DOCUMENTED.replaceAll("Give", "Return");

    await model.script({ text: fenced(revised), holdAfter: 0 });
    await ide.press("Control+i");
    await ide.answer("What should be different?", "in French");
    await model.heard();
    await ide.diff.button("Cancel").click();
    await ide.diff.expectProposed(DOCUMENTED);

    await model.script({ text: fenced(revised) });
    await ide.diff.button("Revise…").click();
    await ide.answer("What should be different?", "begin with another verb");
    await ide.diff.expectProposed(revised);
    assert.match(await model.heard(), /Give three[^]*begin with another verb/);
    await ide.diff.accept();
    await file.expect(revised);
  });

  scenario(
    "a hunk that changes code under Add Docstrings starts rejected, and can be accepted",
    async (scene) => {
      const { ide } = scene;
      const original = PLAIN.replace("def three", "async def three");
      const file = await scene.open("flagged.py", original);
      await propose(scene, functions("one"));
      await ide.diff.remark("Rejected:").waitFor();
      await ide.diff.expectProposed(functions("one"));
      await scene.screenshot("flagged");
      await ide.press("Alt+Enter", "Alt+Enter");
      await ide.diff.lens("Undo hunk 1").waitFor();
      await ide.diff.accept();
      await file.expect(functions("one").replace("def three", "async def three"));

      await propose(scene, functions("one"), 1, 9);
      await ide.diff.lens("Accept hunk 1 anyway").click();
      await file.expect(functions("one"));
    },
  );
}
