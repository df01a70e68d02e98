import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { startFront } from "../../../tests/browser/support/tls.ts";
import { Engine } from "../src/engine/client.ts";
import { folderWith } from "./folder.ts";

/** A client that is signed in to a server behind TLS, with its private CA. */
async function signedIn(t: TestContext, serve: RequestListener) {
  const server = createServer(serve).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const { url, ca, close } = await startFront(folderWith(t, {}), `http://127.0.0.1:${port}`);
  t.after(() => {
    server.close().closeAllConnections();
    close();
  });
  const HOME = folderWith(t, { ".config/pantheon/login.json": JSON.stringify({ url, ca, token: "kept" }) });
  return { engine: new Engine({ HOME }), url };
}

test("a private CA carries requests, empty answers and refusals, and is named when it lacks", async (t) => {
  const heard: string[] = [];
  const { engine, url } = await signedIn(t, (request, response) => {
    void text(request).then((body) => {
      heard.push(`${request.method ?? ""} ${request.headers.authorization ?? ""} ${body}`);
      response.writeHead(request.method === "GET" ? 307 : 204, { location: "/elsewhere" }).end();
    });
  });
  await engine.deleteConversation("a");
  await assert.rejects(engine.commands(), /HTTP status 307/);
  await assert.rejects(
    new Engine({ PANTHEON_URL: url, PANTHEON_TOKEN: "t" }).status(),
    /not trusted.*private CA/,
  );
  assert.deepEqual(heard, ["DELETE Bearer kept ", "GET Bearer kept "]);
});

test("under a private CA an edit streams, and stopping it closes the connection", async (t) => {
  let closed: Promise<unknown> | undefined;
  const { engine } = await signedIn(t, (request, response) => {
    closed = once(response, "close");
    void text(request).then((body) => {
      const { code } = JSON.parse(body) as { code: string };
      response.write(`event: delta\ndata: ${JSON.stringify({ text: code })}\n\n`);
    });
  });
  const [stop, drafts] = [new AbortController(), [] as string[]];
  const onDraft = (draft: string): void => {
    drafts.push(draft);
    stop.abort();
  };
  await assert.rejects(
    engine.edit({ command: "refactor", filePath: "a.py", code: "数" }, onDraft, stop.signal),
  );
  await closed;
  assert.deepEqual(drafts, ["数"]);
});
