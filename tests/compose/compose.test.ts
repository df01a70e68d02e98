// One installation, followed from its first start to its stop. Each test builds on those before it.

import { after, before, describe, it } from "node:test";
import { configured } from "./suites/configured.ts";
import { forDevelopers } from "./suites/developers.ts";
import { withDrydock } from "./suites/drydock.ts";
import { firstStart } from "./suites/fresh.ts";
import { upgraded } from "./suites/upgraded.ts";
import { ALL_STAGES, buildLocalImages, TEAM_ALONE } from "./support/images.ts";
import { assertIdeHasNothingPrivate } from "./support/private.ts";
import { docker, proxy, stack } from "./support/scene.ts";

describe("docker compose up", () => {
  before(async () => {
    await docker.start();
    await proxy.start();
    await buildLocalImages(docker);
    await stack.clone();
  });
  after(() => {
    proxy.stop();
    docker.stop();
  });

  if (TEAM_ALONE) {
    describe("for a team", forDevelopers);
    return;
  }
  describe("in a fresh clone that belongs to root, with no .env", firstStart);
  if (ALL_STAGES) {
    describe("rebuilt with a .env, for an ordinary host user", configured);
    describe("taken down and rebuilt after a day's work", upgraded);
  } else {
    it("has no prompt, claude or engine in any layer of the IDE's image", () => assertIdeHasNothingPrivate());
  }
  describe("with the drydock turned on", withDrydock);
  if (ALL_STAGES) describe("set up anew for a team", forDevelopers);
});
