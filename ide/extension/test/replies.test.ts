import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { failureFrom, readEditStream } from "../src/engine/replies.ts";

const RESULT = { jobId: "1", filePath: "a.py", oldCode: "a", newCode: "数据😀", hunks: [] };

const event = (name: string, data: unknown) => `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`;

async function read(stream: string, chunkSize = stream.length) {
  const bytes = Buffer.from(stream);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
  const drafts: string[] = [];
  return { result: await readEditStream(Readable.from(chunks), (draft) => drafts.push(draft)), drafts };
}

test("deltas add up and a reset discards them, wherever the bytes are cut", async () => {
  const stream = [
    event("delta", { text: "x\n" }),
    ": keep-alive\n\n",
    event("reset", {}),
    event("delta", { text: "数据" }),
    event("from-a-newer-engine", { text: "!" }),
    event("delta", { text: "😀" }),
    event("result", RESULT),
  ].join("");
  for (const text of [stream, stream.replaceAll("\n", "\r\n")]) {
    for (let size = 1; size < 40; size++) {
      assert.deepEqual(await read(text, size), { result: RESULT, drafts: ["x\n", "", "数据", "数据😀"] });
    }
  }
});

test("an error event gives the engine's words", async () => {
  const problem = { title: "Failed", status: 502, code: "model_failed", detail: "No reply.", hint: "Retry." };
  await assert.rejects(read(event("error", problem)), { code: "model_failed", message: "No reply. Retry." });
});

test("a stream that stops short gives no proposal", async () => {
  const cut = event("delta", { text: "x" }) + event("result", RESULT).slice(0, -10);
  await assert.rejects(read(cut), { code: "interrupted" });
});

test("an answer that is no problem document gets the general message", () => {
  for (const body of ["<h1>Bad Gateway</h1>", "null", '{"detail":3}', ""]) {
    assert.equal(failureFrom(body, "Status 502.").detail, "Status 502.");
  }
});
