import assert from "node:assert/strict";
import { type Scene, scenario } from "../support/scene.ts";
import { eventually } from "../support/wait.ts";
import { DOCUMENTED, fenced, functions, PLAIN, propose } from "./samples.ts";

/** Waits until the audit log has these verdicts for the jobs on a file, in their order. */
async function expectVerdicts({ installation }: Scene, name: string, ...expected: string[]): Promise<void> {
  await eventually(() => {
    const decided = installation.audited("decided");
    const jobs = installation.audited("job_started").filter(({ file }) => file === `scratch/${name}`);
    const verdicts = jobs.map((started) =>
      decided
        .filter(({ job }) => job === started.job)
        .map(({ verdict }) => verdict)
        .join(),
    );
    assert.deepEqual(verdicts, expected);
  });
}

export function decisions(): void {
  scenario("Reject, a partial Accept and Accept are audited", async (scene) => {
    const { ide } = scene;
    const file = await scene.open("decided.py", PLAIN);
    await propose(scene);
    await ide.diff.reject();

    await propose(scene);
    await ide.diff.lens("Accept hunk 2").click();
    await ide.diff.button("Reject Rest").click();
    await file.expect(functions("two"));
    await ide.diff.closed();

    await propose(scene, DOCUMENTED, 1, 9);
    await ide.diff.accept();
    await expectVerdicts(scene, "decided.py", "rejected", "partlyAccepted", "accepted");
  });

  scenario("a revision rejects what it replaces, and its own verdict outlives a reload", async (scene) => {
    const { ide, model } = scene;
    await scene.open("replaced.py", PLAIN);
    await propose(scene);
    const revised = DOCUMENTED.replaceAll("Give", "Return");
    await model.script({ text: fenced(revised) });
    await ide.diff.button("Revise…").click();
    await ide.answer("What should be different?", "another verb");
    await ide.diff.expectProposed(revised);
    await ide.diff.button("Accept").waitFor();
    await expectVerdicts(scene, "replaced.py", "rejected", "");

    await ide.reload();
    await ide.proposals.click();
    await ide.diff.accept();
    await expectVerdicts(scene, "replaced.py", "rejected", "accepted");
  });

  scenario("Accept works while the engine is down, and the log says what was not audited", async (scene) => {
    const { ide, installation } = scene;
    const file = await scene.open("offline.py", PLAIN);
    await propose(scene);
    await installation.stopEngine();
    try {
      await ide.diff.accept();
      await file.expect(DOCUMENTED);
      await ide.command("Pantheon: Show Log");
      await ide.page.locator(".output-view .view-line", { hasText: /audit\slog\slacks/ }).waitFor();
      assert.equal(await ide.notification(/./).count(), 0);
    } finally {
      await installation.startEngine();
    }
    await ide.expectStatus("ready");
  });
}
