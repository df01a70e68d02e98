import assert from "node:assert/strict";
import fs from "node:fs";
import { scenario } from "../support/scene.ts";
import { assertPushed, scaffold } from "./flows.ts";
import { PLAIN } from "./samples.ts";

export function withoutModelKey(): void {
  scenario("an edit names the line to add", async ({ ide, open, screenshot }) => {
    await ide.expectStatus("no model key");
    await open("nokey.py", PLAIN);
    await ide.rightClick("def one", "Pantheon: Add Docstrings");
    await ide.notification("PANTHEON_MODEL_KEY=").waitFor();
    await ide.diff.closed();
    await screenshot("no-model-key");
  });

  scenario("a flow uses its template, and says so", async (scene) => {
    await scaffold(scene, "search");
    await scene.ide.notification(/Pushed.*template/).waitFor();
    await scene.screenshot("flow-result");
    assertPushed(scene, "search");
    assert.deepEqual(await scene.model.requests(), []);
  });
}

export function connection(): void {
  scenario(
    "a refused token is shown, and a renewed file is picked up",
    async ({ ide, installation, open }) => {
      const token = fs.readFileSync(installation.tokenFile);
      await open("token.py", PLAIN);
      try {
        fs.writeFileSync(installation.tokenFile, "not.a.token");
        await ide.command("Pantheon: Refactor");
        await ide.notification(/token/).waitFor();
        await ide.expectStatus("token refused");
      } finally {
        fs.writeFileSync(installation.tokenFile, token);
      }
      await ide.expectStatus("ready");
    },
  );

  scenario(
    "an engine that is down is shown, and so is its return",
    async ({ ide, installation, screenshot }) => {
      await installation.stopEngine();
      try {
        await ide.command("Pantheon: Run Command");
        await ide.notification("No answer from the engine").waitFor();
        await ide.expectStatus("unreachable");
        await ide.status.click();
        await ide.choice("Show Log").waitFor();
        await screenshot("unreachable");
      } finally {
        await installation.startEngine();
      }
      await ide.expectStatus("ready");
    },
  );
}
