import assert from "node:assert/strict";
import fs from "node:fs";
import { scenario } from "../support/scene.ts";
import { eventually } from "../support/wait.ts";
import { fenced, PLAIN, propose } from "./samples.ts";

const TYPESCRIPT = `export function label(count: number): string {
  return count;
}

export const unrelated: boolean = "yes";
`;

export function commands(): void {
  scenario("Edit Selection by key sends the user's words", async ({ ide, model, open, screenshot }) => {
    const file = await open("words.py", PLAIN);
    await model.script({ text: fenced("def two():\n    return 1 + 1\n") });
    await ide.selectLines(4, 5);
    await ide.press("Control+i");
    await ide.page.getByText("How should lines 4–5 change?").waitFor();
    await screenshot("instruction");
    await ide.answer("Edit Selection", "/spell it as a sum");
    await ide.diff.accept();
    await file.expect(PLAIN.replace("return 2", "return 1 + 1"));
    assert.match(await model.heard(), /\/spell it as a sum/);
  });

  scenario(
    "with no selection and no language server, the function around the cursor is used",
    async ({ ide, model, open }) => {
      const method =
        "    # Cached.\n    @cache\n    def size(self, unit):\n        if unit:\n            return 1\n";
      const source = (code: string): string => `class Cart:\n${code}\n    def other(self):\n        pass\n`;
      const typed = method.replace("unit):", "unit: str) -> int:");
      const file = await open("cursor.py", source(method));
      await model.script({ text: fenced(typed) });
      await ide.goToLine(6);
      await ide.rightClick("return 1", "Pantheon: Add Types");
      await ide.diff.accept();
      await file.expect(source(typed));
    },
  );

  scenario(
    "Fix Bug, as a quick fix, sends the diagnostics of its function alone",
    async ({ ide, model, open }) => {
      const file = await open("bug.ts", TYPESCRIPT);
      const fixed = TYPESCRIPT.replace("return count", "return String(count)");
      await model.script({ text: fenced(fixed.slice(0, fixed.indexOf("\nexport const"))) });
      await ide.editor.locator(".squiggly-error").nth(1).waitFor();
      await ide.goToLine(2);
      await ide.press("Home");
      const quickFix = ide.page.locator(".action-widget").getByText("Fix with Pantheon");
      // While the language server is still reporting, the editor may drop the request and show no menu.
      await eventually(async () => {
        if (!(await quickFix.isVisible())) await ide.press("Control+.");
        await quickFix.waitFor({ timeout: 5000 });
      });
      await quickFix.click({ force: true });
      await ide.diff.accept();
      await file.expect(fixed);
      const heard = await model.heard();
      assert.match(heard, /Type 'number' is not assignable to type 'string'/);
      assert.doesNotMatch(heard, /not assignable to type 'boolean'/);
    },
  );

  scenario(
    "a language server's symbols find a function that indentation does not show",
    async ({ ide, open }) => {
      await open(
        "flat.ts",
        "export {};\n// Flat.\nfunction flat(): number {\nconst a = 1;\nreturn a;\n}\nflat();\n",
      );
      await ide.goToLine(5);
      await ide.page.locator(".monaco-breadcrumbs").getByText("flat", { exact: true }).waitFor();
      await ide.press("Control+i");
      await ide.page.getByText("How should lines 2–6 change?").waitFor();
      await ide.press("Escape");
    },
  );

  scenario(
    "Edit Selection writes new code at the file's end, where others find none",
    async ({ ide, model, open }) => {
      const file = await open("new.py", "import os\n\n");
      await model.script({ text: fenced("print(os.getcwd())\n") });
      await ide.press("Control+End");
      await ide.command("Pantheon: Refactor");
      await ide.notification("There is no code at the cursor").waitFor();
      await ide.press("Control+i");
      await ide.answer("What should be written here?", "print the folder");
      await ide.diff.accept();
      await eventually(() =>
        assert.equal(file.bytes().toString().trimEnd(), "import os\n\nprint(os.getcwd())"),
      );
    },
  );

  scenario(
    "several cursors count as one selection if their lines touch, and are refused if not",
    async ({ ide, model, open }) => {
      const file = await open("cursors.py", "a = 1\nb = 1\nc = 2\nd = 1\n");
      await model.script({ text: fenced("a = 3\nb = 3\n") });
      await ide.press("End", "Shift+ArrowLeft", "Control+d", "Control+d");
      await ide.command("Pantheon: Refactor");
      await ide.notification("these selections are apart").waitFor();
      assert.deepEqual(await model.requests(), []);

      await ide.press("Control+Home", "End", "Shift+ArrowLeft", "Control+d");
      await ide.command("Pantheon: Refactor");
      await ide.diff.accept();
      await file.expect("a = 3\nb = 3\nc = 2\nd = 1\n");
    },
  );

  scenario("the picker has an admin's own command", async ({ ide, model, open, screenshot }) => {
    const file = await open("picker.py", 'print("paid")\n');
    await model.script({ text: fenced('log.info("paid")\n') });
    await ide.selectLines(1, 1);
    await ide.rightClick("print", "Pantheon: Run Command…");
    await ide.choice("Add Docstrings").waitFor();
    await screenshot("picker");
    await ide.page.keyboard.type("logg");
    await ide.choice("Use House Logging").click();
    await ide.diff.accept();
    await file.expect('log.info("paid")\n');
    assert.match(await model.heard(), /the shop's own logger/);
  });

  scenario("rules that link out of the workspace never reach the model", async (scene) => {
    const { installation, ide, model } = scene;
    await scene.open("linked/rules.py", PLAIN);
    const outside = installation.write("outside.md", "Words from outside the workspace.");
    fs.symlinkSync(outside, installation.path("shop/scratch/linked/AGENTS.md"));
    await propose(scene);
    const heard = await model.heard();
    assert.doesNotMatch(heard, /Words from outside/);
    assert.match(heard, /Money is a `Decimal`/);
    await ide.diff.reject();

    await ide.command("Pantheon: Show Log");
    await ide.page.locator(".output-view .view-line", { hasText: /AGENTS\.md\sis\snot\ssent/ }).waitFor();
  });
}
