import { existsSync } from "node:fs";
import path from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { PATIENCE_MS } from "./wait.ts";

/** A name for this machine that a browser does not take for localhost. */
export const REMOTE_NAME = "ide.test";

const FLAGS = [
  `--host-resolver-rules=MAP ${REMOTE_NAME} 127.0.0.1`,
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export async function launchBrowser(...flags: string[]): Promise<{ browser: Browser; page: Page }> {
  const { PATH = "", HOME = "" } = process.env;
  const args = [...FLAGS, ...flags];
  const browser = await chromium.launch({ executablePath: findChromium(), args, env: { PATH, HOME } });
  const page = await browser.newPage({ viewport: { width: 1440, height: 850 }, reducedMotion: "reduce" });
  page.setDefaultTimeout(PATIENCE_MS);
  // The editor asks before a reload while a file is unsaved.
  page.on("dialog", (dialog) => void dialog.accept());
  return { browser, page };
}

function findChromium(): string {
  const { PANTHEON_TEST_CHROMIUM, PATH = "" } = process.env;
  if (PANTHEON_TEST_CHROMIUM) return PANTHEON_TEST_CHROMIUM;
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => PATH.split(path.delimiter).map((folder) => path.join(folder, name)))
    .find((candidate) => existsSync(candidate));
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set PANTHEON_TEST_CHROMIUM.");
  return found;
}
