import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import path from "node:path";
import { Service } from "./service.ts";

export interface CodeServer {
  /** Its conda prefix. */
  prefix: string;
  /** It keeps its settings in `ide` there, and its extensions in `extensions`. */
  folder: string;
  url: string;
  password: string;
  extension: string;
  project: string;
  env: Record<string, string>;
}

/** Installs the extension, and starts code-server on the project. */
export function startCodeServer({
  prefix,
  folder,
  url,
  password,
  extension,
  project,
  env: own,
}: CodeServer): Service {
  const env = {
    ...own,
    // As in ide/bin/ide-start. With PASSWORD, each of a page's requests would cost an Argon2 hash.
    HASHED_PASSWORD: createHash("sha256").update(password).digest("hex"),
    SHELL: "/bin/bash",
    EXTENSIONS_GALLERY: "{}",
  };
  // Not the package's own launcher, which splits arguments at spaces.
  const node = path.join(prefix, "bin/node");
  const codeServer = [
    path.join(prefix, "share/code-server/out/node/entry.js"),
    `--user-data-dir=${path.join(folder, "ide")}`,
    `--extensions-dir=${path.join(folder, "extensions")}`,
  ];
  execFileSync(node, [...codeServer, `--install-extension=${extension}`], { env, stdio: "pipe" });
  const off = ["telemetry", "update-check", "proxy", "workspace-trust", "getting-started-override"];
  const flags = [`--bind-addr=${new URL(url).host}`, ...off.map((name) => `--disable-${name}`)];
  return new Service(node, [...codeServer, ...flags, project], env);
}
