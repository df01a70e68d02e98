import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import manifest from "../package.json";
import { readConnection } from "../src/engine/connection.ts";
import { folderWith } from "./folder.ts";

test("the token file is read on every use, and empty variables count as unset", async (t) => {
  const file = `${folderWith(t, { token: "\ufeffone\r\n" })}/token`;
  const env = { PANTHEON_URL: "", PANTHEON_TOKEN: "", PANTHEON_TOKEN_FILE: file };
  assert.deepEqual(await readConnection(env), { url: "http://127.0.0.1:7420", token: "one" });
  writeFileSync(file, "two");
  assert.equal((await readConnection(env)).token, "two");
});

test("an address keeps its path", async () => {
  const env = { PANTHEON_URL: "https://example.test/pantheon/", PANTHEON_TOKEN: "t" };
  assert.equal((await readConnection(env)).url, "https://example.test/pantheon");
});

test("a bad address or token is refused without being repeated", async () => {
  for (const env of [
    { PANTHEON_URL: "http://me:hunter2@example.test", PANTHEON_TOKEN: "t" },
    { PANTHEON_URL: "hunter2:7420", PANTHEON_TOKEN: "t" },
    { PANTHEON_TOKEN: "hunter2\nmore" },
    {},
  ]) {
    await assert.rejects(readConnection(env), { message: /^(?![^]*hunter2).*PANTHEON_/ });
  }
});

test("no setting can be given by a workspace", () => {
  const scopes = Object.values(manifest.contributes.configuration.properties).map(({ scope }) => scope);
  assert.deepEqual(new Set(scopes), new Set(["machine"]));
});
