import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { Engine } from "../src/engine/client.ts";
import { standingOf } from "../src/engine/standing.ts";

const TOO_OLD = { code: "incompatible_client", detail: "This client is too old.", hint: "Update it." };

/** A client whose every call gets one answer, and the revisions that those calls gave. */
async function answeredWith(t: TestContext, status: number, body: object) {
  const revisions: unknown[] = [];
  const server = createServer((request, response) => {
    revisions.push(request.headers["pantheon-protocol"]);
    response.writeHead(status, { connection: "close" }).end(JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return { engine: new Engine({ PANTHEON_URL: `http://127.0.0.1:${port}`, PANTHEON_TOKEN: "t" }), revisions };
}

test("every call gives the protocol's revision, and a refusal of it says how to update", async (t) => {
  const { engine, revisions } = await answeredWith(t, 400, TOO_OLD);
  const message = "This client is too old. Update it.";
  assert.deepEqual(await standingOf(engine), { state: "update needed", detail: message });
  await assert.rejects(engine.commands(), { message });
  const request = { command: "refactor", filePath: "a.py", code: "a\n" };
  await assert.rejects(
    engine.edit(request, () => assert.fail("a refusal has no draft"), t.signal),
    { message },
  );
  assert.deepEqual(revisions, ["1", "1", "1"]);
});

test("another program at the engine's address does not leave the status at connecting", async (t) => {
  const { engine } = await answeredWith(t, 200, { status: "ok" });
  assert.equal((await standingOf(engine)).state, "unreachable");
});

test("an admin's warnings leave the status at ready, and the token's expiry is in its detail", async (t) => {
  const checks = [
    { name: "confinement", state: "warning", detail: "No Landlock." },
    { name: "budgets", state: "ok", detail: "No cap." },
    { name: "token", state: "warning", detail: "It expires soon.", hint: "Get another." },
  ];
  const { engine } = await answeredWith(t, 200, { version: "1", user: "alice", model: "m", checks });
  assert.deepEqual(await standingOf(engine), {
    state: "ready",
    detail: "Engine 1, model m, signed in as alice. It expires soon. Get another.",
  });
});

test("a rate limit is no outage, and says once how long to wait", async (t) => {
  for (const [hint, retryAfterSecs, said] of [
    ["Ask an admin.", 12, "Wait 12 seconds. Ask an admin."],
    [undefined, 121, "Wait 3 minutes."],
    ["Wait for one.", 5, "Wait for one."],
  ] as const) {
    const { engine } = await answeredWith(t, 429, {
      code: "rate_limited",
      detail: "Too many.",
      hint,
      retryAfterSecs,
    });
    assert.deepEqual(await standingOf(engine), {
      state: "rate limited",
      detail: `Too many. ${said}`,
      retryAfterSecs,
    });
  }
});
