import assert from "node:assert/strict";
import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import type { Proposal } from "../src/review/proposal.ts";
import { ProposalStore } from "../src/review/store.ts";
import { folderWith } from "./folder.ts";

function proposal(id: string): Proposal {
  const request = { command: "refactor", filePath: "a.py", code: "a\n" };
  const span = { start: 0, end: 1 };
  return { id, title: "Refactor", source: "file:///a.py", fileText: "a\n", span, request, hunks: [] };
}

test("proposals come back in their own workspace only, unless removed", async (t) => {
  const folder = folderWith(t, {});
  const open = (workspace: string) => new ProposalStore(folder, workspace, (error) => assert.ifError(error));
  const store = open("/a");
  await Promise.all([store.save(proposal("1")), store.save(proposal("2")), store.remove(proposal("2"))]);
  assert.deepEqual(await open("/a").load(), [proposal("1")]);
  assert.deepEqual(await open("/b").load(), []);
});

test("an old proposal is deleted, and a damaged one costs no other", async (t) => {
  const folder = folderWith(t, {});
  const errors: unknown[] = [];
  const store = new ProposalStore(folder, "/a", (error) => errors.push(error));
  for (const id of ["old", "damaged", "good"]) await store.save(proposal(id));
  const files = () => readdirSync(folder, { recursive: true, encoding: "utf8" });
  const file = (id: string) => `${folder}/${files().find((name) => name.endsWith(`${id}.json`)) ?? ""}`;
  utimesSync(file("old"), 0, 0);
  writeFileSync(file("damaged"), "{");
  assert.deepEqual(await store.load(), [proposal("good")]);
  assert.equal(errors.length, 1);
  assert.ok(!files().some((name) => name.endsWith("old.json")));
});
