import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { test } from "node:test";
import type { FlowReport } from "../src/engine/types.ts";
import { allowArguments, flowArguments, runGods } from "../src/flow/gods.ts";
import { summarize } from "../src/flow/summary.ts";

const PUSHED: FlowReport = {
  jobId: "1",
  kind: "flow",
  command: "scaffold:service",
  args: ["api"],
  status: "succeeded",
  message: "Pushed to main.",
  createdAt: "2026-01-01T00:00:00Z",
  pushed: true,
  local: { fastForwarded: true, reference: "main", detail: "Fast-forwarded main." },
};

test("the user's words cannot become options", () => {
  assert.deepEqual(flowArguments("a:b", { args: ["--local"], lang: "rust", instruction: "--dry-run" }), [
    ...["a:b", "--lang=rust", "--instruction=--dry-run", "--events", "--yes"],
    ...["--", "--local"],
  ]);
  assert.deepEqual(allowArguments("0a", "--json"), [
    "allow",
    "--reason=--json",
    "--events",
    "--yes",
    "--",
    "0a",
  ]);
});

test("a missing gods is named, with the way to point at it", async () => {
  const seen: unknown[] = [];
  const note = (output: unknown) => seen.push(output);
  const { signal } = new AbortController();
  const run = runGods({
    program: "/missing/gods",
    args: [],
    cwd: tmpdir(),
    signal,
    onEvent: note,
    onText: note,
  });
  await assert.rejects(run, { message: /\/missing\/gods.*pantheon\.godsPath/ });
  assert.deepEqual(seen, []);
});

test("a summary has the result and each note once", () => {
  assert.deepEqual(summarize(PUSHED, ["Used the template.", "Used the template."]), {
    tone: "fine",
    text: "Pushed to main. Fast-forwarded main. Used the template.",
  });
});

test("the agent's account is shown on one line, and a long one leaves room for the notes", () => {
  const text = (summary: string) => summarize({ ...PUSHED, local: undefined, summary }, ["A note."]).text;
  assert.equal(
    text("Split the cart.\n\nKept its tests\n"),
    "Pushed to main. Split the cart. Kept its tests. A note.",
  );
  assert.equal(text("ninechars ".repeat(500)), `Pushed to main. ${"ninechars ".repeat(30).trim()}… A note.`);
});

test("a commit that is not where the user expects it calls for attention", () => {
  const local = {
    fastForwarded: false,
    reference: "r",
    detail: "Files are in the way.",
    hint: "git merge r",
  };
  const summary = summarize({ ...PUSHED, message: "Committed.", notPushedReason: "no remote", local }, []);
  assert.deepEqual(summary, {
    tone: "attention",
    text: "Committed. Not pushed: no remote. Files are in the way. To bring it in, run `git merge r`.",
  });
});

test("work that was not verified says so", () => {
  const { text } = summarize(
    { ...PUSHED, verification: "unverified", verificationReason: "No sandbox." },
    [],
  );
  assert.match(text, /Unverified: No sandbox\.$/);
});

test("a failed job gives its cause and its hint", () => {
  const error = { code: "push_refused", detail: "Refused.", hint: "Ask an admin." } as const;
  const summary = summarize({ ...PUSHED, status: "failed", error, local: undefined }, []);
  assert.deepEqual(summary, { tone: "failed", text: "Refused. Ask an admin." });
});

test("a job that was stopped for secrets names the first places, and counts the rest", () => {
  const secrets = [1, 2, 3, 4, 5].map((line) => ({ path: "a.py", line, kind: "key", masked: "ab…" }));
  const error = { code: "secret_found", detail: "Stopped.", hint: "Use `gods allow`." } as const;
  assert.deepEqual(summarize({ ...PUSHED, status: "failed", error, secrets }, []), {
    tone: "stopped",
    text:
      "Not pushed: the commit adds what looks like a secret: " +
      "a.py:1 (key, ab…), a.py:2 (key, ab…), a.py:3 (key, ab…) and 2 more. `gods show 1` shows the commit.",
  });
});

test("a protected path is given as the cause once", () => {
  const error = { code: "protected_path", detail: "It changes a protected path: ci.yml." } as const;
  const notPushedReason = "it changes a protected path";
  const summary = summarize({ ...PUSHED, status: "failed", error, notPushedReason, local: undefined }, []);
  assert.deepEqual(summary, { tone: "failed", text: error.detail });
});
