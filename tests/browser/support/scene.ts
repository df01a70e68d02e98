import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import type { Browser } from "playwright-core";
import { launchBrowser } from "./browser.ts";
import { Installation, PASSWORD, REPOSITORY, TIDY_KEY } from "./installation.ts";
import type { ScriptedModel } from "./model.ts";
import { eventually } from "./wait.ts";
import { Workbench } from "./workbench.ts";

const SCREENSHOTS = path.join(REPOSITORY, "tests/browser/screenshots");

export interface Scene {
  ide: Workbench;
  model: ScriptedModel;
  installation: Installation;
  /** Makes a file in the project's ignored folder, and opens it. */
  open: (name: string, content: string | Buffer) => Promise<ProjectFile>;
  /** Saves a picture of the page in tests/browser/screenshots, and gives its path. */
  screenshot: (name: string) => Promise<string>;
}

export class ProjectFile {
  constructor(readonly path: string) {}

  bytes(): Buffer {
    return fs.readFileSync(this.path);
  }

  /** Waits until the disk holds exactly this. */
  async expect(text: string): Promise<void> {
    await eventually(() => assert.equal(this.bytes().toString(), text));
  }
}

let installation: Installation | undefined;
let browser: Browser | undefined;
let scene: Scene | undefined;

/** Starts the one installation and page that all scenarios share. */
export async function setUp(): Promise<void> {
  fs.rmSync(SCREENSHOTS, { recursive: true, force: true });
  fs.mkdirSync(SCREENSHOTS);
  const started = (installation = await Installation.plan());
  await started.start();
  const launched = await launchBrowser();
  browser = launched.browser;
  const ide = new Workbench(launched.page);
  await ide.logIn(started.ideUrl, PASSWORD);
  scene = {
    ide,
    model: started.model,
    installation: started,
    open: async (name, content) => {
      const file = started.write(`shop/scratch/${name}`, content);
      await ide.openFile(file);
      return new ProjectFile(file);
    },
    screenshot: async (name) => {
      const file = path.join(SCREENSHOTS, `${name}.png`);
      await ide.page.screenshot({ path: file });
      return file;
    },
  };
}

export async function tearDown(): Promise<void> {
  await browser?.close();
  await installation?.stop(SCREENSHOTS);
}

export function currentScene(): Scene {
  assert.ok(scene, "the installation did not start");
  return scene;
}

/** A test that leaves the workbench empty. If it fails, it leaves a screenshot, and a fresh page for the next. */
export function scenario(name: string, play: (scene: Scene) => Promise<void>): void {
  it(name, async () => {
    const { ide, screenshot } = currentScene();
    try {
      await play(currentScene());
      await ide.proposals.waitFor({ state: "hidden" });
    } catch (error) {
      await screenshot(`failed-${name.replace(/\W+/g, "-")}`);
      await ide.press("Escape", TIDY_KEY);
      installation?.forgetProposals();
      await ide.reload();
      throw error;
    } finally {
      await ide.press(TIDY_KEY);
      await ide.page
        .locator(".tabs-container .tab, .notification-toast")
        .first()
        .waitFor({ state: "hidden" });
    }
  });
}
