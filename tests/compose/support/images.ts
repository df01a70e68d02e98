import fs from "node:fs";
import path from "node:path";
import type { Docker } from "./docker.ts";
import { ROOT, run, toolFolder } from "./run.ts";

/** Set by `cargo xtask test --full`. */
export const FROM_SOURCE = process.env.PANTHEON_TEST_FULL === "1";

/** The smoke test leaves out the stages that need the images built again. */
export const ALL_STAGES = FROM_SOURCE || process.env.PANTHEON_TEST_ALL_STAGES === "1";

/** Runs the last stage, of deploy/team, and no other. */
export const TEAM_ALONE = process.env.PANTHEON_TEST_TEAM === "1";

/** Made by `cargo xtask test`. */
export const DEBIAN_ARCHIVE = path.join(ROOT, ".tools/images/debian-12.tar");

/** Builds the stand-ins for the official base images, and the tests' own servers. */
export async function buildLocalImages(docker: Docker): Promise<void> {
  await docker.run(["import", DEBIAN_ARCHIVE, "pantheon-test/debian"]);

  const certificates = docker.path("certificates");
  fs.mkdirSync(certificates);
  fs.copyFileSync("/etc/ssl/certs/ca-certificates.crt", path.join(certificates, "ca-certificates.crt"));
  await buildLocalImage(docker, "certificates", certificates);

  const codeServer = toolFolder("PANTHEON_TEST_CODE_SERVER", "code-server");
  const debug = path.join(ROOT, "target/debug");
  await buildLocalImage(docker, "node", codeServer);
  await buildLocalImage(docker, "code-server", codeServer);
  await buildLocalImage(docker, "model", debug);
  await buildLocalImage(docker, "git", certificates);
  await buildLocalImage(docker, "gitea", giteaFolder());
  if (ALL_STAGES) await buildLocalImage(docker, "debian-https", certificates);
  if (ALL_STAGES || TEAM_ALONE) {
    await buildLocalImage(docker, "caddy", path.join(toolFolder("PANTHEON_TEST_CADDY", "caddy"), "bin"));
    await buildLocalImage(docker, "postgres", certificates);
  }
  if (!TEAM_ALONE) await buildLocalImage(docker, FROM_SOURCE ? "rust" : "cargo", await rustToolchain());
  if (!FROM_SOURCE) await buildLocalImage(docker, "programs", debug);
}

/** Builds a target of images.Dockerfile as `pantheon-test/TARGET`. */
export async function buildLocalImage(docker: Docker, target: string, context: string): Promise<void> {
  const file = path.join(import.meta.dirname, "images.Dockerfile");
  const flags = [`--file=${file}`, `--target=${target}`, `--tag=pantheon-test/${target}`, "--network=host"];
  await docker.run(["buildx", "build", ...flags, context]);
}

function giteaFolder(): string {
  return path.join(toolFolder("PANTHEON_TEST_GITEA", "gitea"), "bin");
}

function rustToolchain(): Promise<string> {
  const { HOME = "", RUSTUP_HOME = path.join(HOME, ".rustup") } = process.env;
  return run("rustc", ["--print", "sysroot"], { cwd: ROOT, env: { HOME, RUSTUP_HOME } });
}
