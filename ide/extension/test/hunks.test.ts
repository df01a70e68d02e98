import assert from "node:assert/strict";
import { test } from "node:test";
import {
  accepted,
  applyHunks,
  firstVerdict,
  type JudgedHunk,
  nextHunk,
  shown,
  undecided,
  type Verdict,
  wanted,
} from "../src/review/hunks.ts";

const OLD = "a\r\nb\r\nc\r\nd";

/** An insertion, a replacement that touches it, a deletion, and a last line with no ending. */
function hunks(...verdicts: Verdict[]): JudgedHunk[] {
  return [
    { oldStart: 0, oldLines: 0, newStart: 0, newLines: 2, oldText: "", newText: "x\r\ny\r\n" },
    { oldStart: 0, oldLines: 1, newStart: 2, newLines: 1, oldText: "a\r\n", newText: "A\r\n" },
    { oldStart: 2, oldLines: 1, newStart: 4, newLines: 0, oldText: "c\r\n", newText: "" },
    { oldStart: 3, oldLines: 1, newStart: 4, newLines: 1, oldText: "d", newText: "D" },
  ].map((hunk, index) => ({ ...hunk, verdict: verdicts[index] ?? "pending" }));
}

test("every subset of hunks gives its own text, byte for byte", () => {
  for (let bits = 0; bits < 16; bits++) {
    const [w, x, y, z] = [1, 2, 4, 8].map((bit) => (bits & bit) !== 0);
    const judged = hunks(...[w, x, y, z].map((on) => (on ? "accepted" : "rejected")));
    const expected = `${w ? "x\r\ny\r\n" : ""}${x ? "A" : "a"}\r\nb\r\n${y ? "" : "c\r\n"}${z ? "D" : "d"}`;
    assert.equal(applyHunks(OLD, judged, accepted).text, expected);
  }
});

test("spans follow the hunks before them", () => {
  const spans = (...verdicts: Verdict[]) =>
    applyHunks(OLD, hunks(...verdicts), shown).spans.map(({ start, end }) => `${start}-${end}`);
  assert.deepEqual(spans(), ["0-2", "2-3", "4-4", "4-5"]);
  assert.deepEqual(spans("rejected", "pending", "rejected"), ["0-0", "0-1", "2-3", "3-4"]);
});

test("a hunk with a warning is shown, but Accept leaves it out", () => {
  const judged = hunks().map((hunk) => (hunk.oldText === "d" ? { ...hunk, warning: "Changes code." } : hunk));
  for (const hunk of judged) hunk.verdict = firstVerdict(hunk);
  assert.equal(applyHunks(OLD, judged, shown).text, "x\r\ny\r\nA\r\nb\r\nD");
  assert.equal(applyHunks(OLD, judged, wanted).text, "x\r\ny\r\nA\r\nb\r\nd");
});

test("stepping skips decided hunks and goes round", () => {
  const judged = hunks("pending", "accepted", "flagged", "rejected");
  assert.equal(nextHunk(judged, undecided, 0, 1), 2);
  assert.equal(nextHunk(judged, undecided, 2, 1), 0);
  assert.equal(nextHunk(judged, undecided, 0, -1), 2);
  assert.equal(nextHunk(hunks("accepted", "accepted", "rejected", "rejected"), undecided, 0, 1), undefined);
});
