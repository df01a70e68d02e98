// The one installation that all suites share, and what stands around it.

import { randomUUID } from "node:crypto";
import { launchBrowser } from "../../browser/support/browser.ts";
import { Workbench } from "../../browser/support/workbench.ts";
import { Docker } from "./docker.ts";
import { Gitea } from "./gitea.ts";
import { Proxy } from "./proxy.ts";
import { Stack } from "./stack.ts";
import { Team } from "./team.ts";

export const MODEL_KEY = `dummy-model-${randomUUID()}`;
export const GIT_TOKEN = `dummy-git-${randomUUID()}`;
export const SSH_REMOTE = "git@git.test:/acme/bookshop.git";
export const DEVELOPER = { name: "Zoë O’Neill", email: "zoe@example.test" };

export const docker = new Docker();
export const stack = new Stack(docker);
export const gitea = new Gitea(stack);
export const team = new Team(docker, stack);
export const proxy = new Proxy(docker);

export async function inBrowser(work: (ide: Workbench) => Promise<void>, folder?: string): Promise<void> {
  const { browser, page } = await launchBrowser();
  try {
    const ide = new Workbench(page);
    await ide.logIn(folder ? `${stack.url}/?folder=${folder}` : stack.url, await stack.password());
    await work(ide);
  } finally {
    await browser.close();
  }
}

/** Selects the sample's `shipping` function and picks an item of its menu. */
export async function askForDocstrings(ide: Workbench, item: string): Promise<void> {
  await ide.openFile("bookshop/pricing.py");
  await ide.selectLines(14, 17);
  await ide.rightClick("def shipping", item);
}

/** Gives the session's cookie, if the password is right. */
export async function logIn(password: string): Promise<string | undefined> {
  const body = new URLSearchParams({ password });
  const response = await fetch(`${stack.url}/login`, { method: "POST", body, redirect: "manual" });
  return response.headers.get("set-cookie")?.split(";")[0];
}

/** Runs git in the repository of the SSH host. */
export function onRemote(...args: string[]): Promise<string> {
  return stack.compose(["exec", "-T", "--user=git", "git", "git", "--git-dir=/acme/bookshop.git", ...args]);
}
