import assert from "node:assert/strict";
import fs from "node:fs";
import { type Scene, scenario } from "../support/scene.ts";
import { eventually } from "../support/wait.ts";
import { DOCUMENTED, fenced, functions, PLAIN, propose } from "./samples.ts";

/** Goes to a file's tab and types there, without saving. */
async function typeIn({ ide }: Scene, name: string, line: number, text: string): Promise<void> {
  await ide.tab(name).click();
  await ide.editor.and(ide.page.locator(".focused")).waitFor();
  await ide.goToLine(line);
  await ide.page.keyboard.type(text);
}

export function files(): void {
  scenario(
    "typing in the selection is a conflict; the text is kept, and the command can run again",
    async (scene) => {
      const { ide, model } = scene;
      const file = await scene.open("conflict.py", PLAIN);
      await propose(scene);
      await typeIn(scene, "conflict.py", 3, "#!");
      const typed = (code: string): string => code.replace("1\n\n", "1\n#!\n");
      await ide.expectText(typed(PLAIN));
      await ide.proposals.click();
      await ide.diff.button("Accept").click();
      await ide.notification("Conflict").waitFor();
      await scene.screenshot("conflict");
      assert.equal(file.bytes().toString(), PLAIN);

      await model.script({ text: fenced(typed(DOCUMENTED)) });
      await ide.notification("Conflict").getByRole("button", { name: "Run Again" }).click();
      await ide.diff.expectProposed(typed(DOCUMENTED));
      await ide.diff.accept();
      await ide.expectText(typed(DOCUMENTED));
    },
  );

  scenario("an edit follows its lines past their twin, and unsaved text stays unsaved", async (scene) => {
    const { ide, model } = scene;
    const twins = (second: string): string => `def f():\n    return 1\n\ndef g():\n    return ${second}\n`;
    const file = await scene.open("twins.py", twins("1"));
    await model.script({ text: fenced("    return 2\n") });
    await ide.selectLines(5, 5);
    await ide.command("Pantheon: Refactor");
    await ide.diff.button("Accept").waitFor();
    // Three new lines put f's copy exactly where g's was.
    await typeIn(scene, "twins.py", 1, "\n\n\n");
    await ide.proposals.click();
    await ide.diff.accept();
    await ide.expectText(`\n\n\n${twins("2")}`);
    await ide.tab("twins.py").and(ide.page.locator(".dirty")).waitFor();
    assert.equal(file.bytes().toString(), twins("1"));
    await ide.press("Control+z");
    await ide.expectText(`\n\n\n${twins("1")}`);
  });

  scenario("Reject leaves unsaved text and the disk as they were", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("unsaved.py", PLAIN);
    await typeIn(scene, "unsaved.py", 9, "#!");
    await propose(scene);
    await ide.diff.expectProposed(`${DOCUMENTED}#!`);
    await ide.diff.reject();
    await ide.expectText(`${PLAIN}#!`);
    assert.equal(file.bytes().toString(), PLAIN);
  });

  scenario("an undecided proposal and its verdicts outlive the diff's tab and the page", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("reload.py", PLAIN);
    await propose(scene);
    await ide.closeTab("reload.py: Add Docstrings (Pantheon)");
    await ide.expectText(PLAIN);
    await ide.command("Pantheon: Reopen Proposal");
    await ide.diff.lens("Reject hunk 1").click();
    await ide.diff.lens("Undo hunk 1").waitFor();

    await ide.reload();
    assert.equal(file.bytes().toString(), PLAIN);
    await ide.proposals.getByText("1 proposal").click();
    await ide.diff.expectProposed(functions("two", "three"));
    await ide.diff.accept();
    await file.expect(functions("two", "three"));
  });

  scenario(
    "the edit lands though the file's tab was closed, with its name, BOM and CRLF intact",
    async (scene) => {
      const windows = (code: string): string => `\ufeff${code.replaceAll("\n", "\r\n")}`.trimEnd();
      const file = await scene.open("数据 1.py", windows(PLAIN));
      await propose(scene);
      await scene.ide.closeTab("数据 1.py");
      await scene.ide.diff.accept();
      await file.expect(windows(DOCUMENTED));
    },
  );

  scenario(
    "far down a long file, the diff and then the file show the change",
    async ({ ide, model, open }) => {
      const filler = Array.from({ length: 3000 }, (_, line) => `value_${line} = ${line}\n`).join("");
      const file = await open("long.py", `${filler}def last():\n    return 1`);
      await model.script({ text: fenced("def last():\n    return 2\n") });
      await ide.press("Control+End");
      await ide.command("Pantheon: Refactor");
      await ide.diff.lens("Accept hunk 1").click();
      await file.expect(`${filler}def last():\n    return 2`);
      await ide.editor
        .getByText(/^\s*return\s2$/)
        .first()
        .waitFor();
    },
  );

  scenario("a selection over the limit is refused before anything is sent", async ({ ide, model, open }) => {
    await open("huge.txt", "0123456789\n".repeat(100_000));
    await model.script({ text: "unused" });
    await ide.press("Control+a");
    await ide.command("Pantheon: Refactor");
    await ide.notification("larger than 1 MiB").waitFor();
    assert.deepEqual(await model.requests(), []);
  });

  scenario("a deleted file is not brought back by Accept", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("deleted.py", PLAIN);
    await propose(scene);
    await ide.closeTab("deleted.py");
    fs.rmSync(file.path);
    await ide.diff.button("Accept").click();
    await ide.notification("moved or deleted").getByRole("button", { name: "Copy Proposal" }).waitFor();
    await ide.diff.reject();
    assert.ok(!fs.existsSync(file.path));
  });

  scenario(
    "an untitled file takes an edit, and is not brought back once it is closed",
    async ({ ide, model }) => {
      const untitled = ide.page.locator('.editor-instance > .monaco-editor.focused[data-uri^="untitled"]');
      const ask = async (code: string): Promise<void> => {
        await model.script({ text: fenced(code) });
        await untitled.waitFor();
        await ide.press("Control+i");
        await ide.answer("Edit Selection", "print a number");
        await ide.diff.button("Accept").waitFor();
      };
      await ide.command("File: New Untitled Text File");
      await ask("print(1)\n");
      await ide.diff.accept();
      await untitled.locator(".view-line", { hasText: "print(1)" }).waitFor();

      await ask("print(2)\n");
      await ide.page.locator(".tabs-container .tab.dirty").click();
      await ide.command("View: Revert and Close Editor");
      await ide.diff.button("Accept").click();
      await ide
        .notification("Untitled-1 was closed")
        .getByRole("button", { name: "Copy Proposal" })
        .waitFor();
      assert.equal(await ide.page.locator(".tabs-container .tab").count(), 1);
      await ide.diff.reject();
    },
  );

  scenario("a Latin-1 file is refused, and works once it is opened as such", async (scene) => {
    const { ide, model } = scene;
    const latin1 = (code: string): Buffer => Buffer.from(`${code}# caf\xe9\n`, "latin1");
    const file = await scene.open("latin1.py", latin1(PLAIN));
    await model.script({ text: fenced(DOCUMENTED) });
    await ide.selectLines(1, 8);
    await ide.command("Pantheon: Add Docstrings");
    await ide.notification(/not valid UTF-8.*Reopen with Encoding/).waitFor();
    assert.deepEqual(await model.requests(), []);

    await ide.command("Change File Encoding");
    await ide.choice("Reopen with Encoding").click();
    await ide.choice("ISO 8859-1)").click();
    await ide.expectText(`${PLAIN}# café\n`);
    await propose(scene);
    await ide.diff.accept();
    await eventually(() => assert.deepEqual(file.bytes(), latin1(DOCUMENTED)));
  });

  scenario("mixed line endings are made alike only if the user agrees", async (scene) => {
    const { ide } = scene;
    const mixed = PLAIN.replace("\n", "\r\n");
    const file = await scene.open("mixed.py", mixed);
    await propose(scene);
    await ide.diff.button("Accept").click();
    await ide.dialog.getByText("mixed.py has mixed line endings").waitFor();
    await scene.screenshot("mixed-endings");
    await ide.dialog.getByRole("button", { name: "Cancel" }).click();
    await ide.diff.button("Accept").click();
    await ide.dialog.waitFor();
    assert.equal(file.bytes().toString(), mixed);
    await ide.dialog.getByRole("button", { name: "Accept and Use LF" }).click();
    await file.expect(DOCUMENTED);
  });
}
