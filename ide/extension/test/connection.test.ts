import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import manifest from "../package.json";
import { GodsSecretStore } from "../src/account/secretStore.ts";
import { isExposed, readConnection } from "../src/engine/connection.ts";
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

const LOGIN = ".config/pantheon/login.json";
const OWN = "https://engine.test/a";

test("a login gives its token and CA to its own address alone, and variables win", async (t) => {
  const ca = `${folderWith(t, { "ca.pem": "PEM" })}/ca.pem`;
  const HOME = folderWith(t, { [LOGIN]: JSON.stringify({ url: OWN, ca, token: "kept" }) });
  const login = { url: OWN, token: "kept", ca: "PEM" };
  assert.deepEqual(await readConnection({ HOME }), login);
  assert.deepEqual(
    await readConnection({ XDG_CONFIG_HOME: `${HOME}/.config`, PANTHEON_URL: `${OWN}/` }),
    login,
  );
  assert.deepEqual(await readConnection({ HOME, PANTHEON_URL: OWN, PANTHEON_TOKEN: "t" }), {
    ...login,
    token: "t",
  });
  for (const url of ["https://engine.test/b", "http://engine.test/a", "https://engine.test:1/a"]) {
    await assert.rejects(readConnection({ HOME, PANTHEON_URL: url }), { code: "signed_out" });
    assert.deepEqual(await readConnection({ HOME, PANTHEON_URL: url, PANTHEON_TOKEN: "t" }), {
      url,
      token: "t",
    });
  }
});

test("a token variable takes no address from a login, be it whole, signed out or unreadable", async (t) => {
  const logins: Record<string, string>[] = [
    { [LOGIN]: JSON.stringify({ url: OWN, token: "kept" }) },
    { [LOGIN]: JSON.stringify({ url: OWN }) },
    { [`${LOGIN}/in-a-folder`]: "" },
  ];
  for (const login of logins) {
    const HOME = folderWith(t, { ...login, token: "t" });
    for (const given of [{ PANTHEON_TOKEN: "t" }, { PANTHEON_TOKEN_FILE: `${HOME}/token` }]) {
      assert.deepEqual(await readConnection({ HOME, ...given }), {
        url: "http://127.0.0.1:7420",
        token: "t",
      });
      assert.deepEqual(await readConnection({ HOME, ...given, PANTHEON_URL: OWN }), { url: OWN, token: "t" });
    }
  }
});

test("a damaged login is named without being quoted, unless variables make it needless", async (t) => {
  const HOME = folderWith(t, { [LOGIN]: '{"token": hunter2' });
  await assert.rejects(readConnection({ HOME }), { message: /^(?!.*hunter2).*login\.json.*damaged/ });
  assert.equal((await readConnection({ HOME, PANTHEON_URL: OWN, PANTHEON_TOKEN: "t" })).token, "t");
});

test("the secret store is asked once for a login, and after a failure only when the user acts", async (t) => {
  const HOME = folderWith(t, { [LOGIN]: JSON.stringify({ url: OWN, inSecretStore: true }) });
  const answers = [undefined, "https://other.test", OWN];
  const store = new GodsSecretStore(() => {
    const url = answers.shift();
    return url ? Promise.resolve({ url, token: "secret" }) : Promise.reject(new Error("locked"));
  });
  for (const fault of [/locked/, /changed/]) {
    await assert.rejects(readConnection({ HOME }, store), fault);
    await assert.rejects(readConnection({ HOME }, store), fault);
    store.forgetFailure();
  }
  assert.equal((await readConnection({ HOME }, store)).token, "secret");
  store.forgetFailure();
  assert.equal((await readConnection({ HOME }, store)).token, "secret");
});

test("only plain HTTP to another machine is exposed", () => {
  assert.ok(["http://engine.test", "http://127.0.0.1.test"].every(isExposed));
  assert.ok(
    !["https://engine.test", "http://localhost:1", "http://127.0.0.2", "http://[::1]"].some(isExposed),
  );
});

test("the editor's oldest version is the one whose types the extension is checked against", () => {
  assert.equal(manifest.engines.vscode, `^${manifest.devDependencies["@types/vscode"].replace(/\d+$/, "0")}`);
});

test("no setting can be given by a workspace", () => {
  const scopes = Object.values(manifest.contributes.configuration.properties).map(({ scope }) => scope);
  assert.deepEqual(new Set(scopes), new Set(["machine"]));
});
