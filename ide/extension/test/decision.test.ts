import assert from "node:assert/strict";
import { test } from "node:test";
import type { Decision } from "../src/engine/types.ts";
import { Failure } from "../src/failure.ts";
import { reportDecision } from "../src/review/decision.ts";
import type { JudgedHunk } from "../src/review/hunks.ts";

const HUNK = { oldStart: 0, oldLines: 1, newLines: 1, oldText: "a\n", newText: "b\n" } as JudgedHunk;
const LIMITED = new Failure("Too many.", undefined, "rate_limited", 0);

/** Reports on a proposal of two hunks, to an engine that first fails in these ways. */
async function report(jobId: string | undefined, applied: number, ...failures: Error[]) {
  const [recorded, logged]: [string[], string[]] = [[], []];
  const decide = (id: string, { verdict }: Decision): Promise<void> => {
    const failure = failures.shift();
    if (!failure) recorded.push(`${id} ${verdict}`);
    return failure ? Promise.reject(failure) : Promise.resolve();
  };
  const reporter = { engine: { decide }, log: { warn: (message: string) => logged.push(message) } };
  await reportDecision(reporter, { jobId, hunks: [HUNK, HUNK] }, applied);
  return { recorded, logged };
}

test("the verdict follows how many hunks were applied", async () => {
  for (const [applied, verdict] of ["rejected", "partlyAccepted", "accepted"].entries()) {
    assert.deepEqual(await report("0a", applied), { recorded: [`0a ${verdict}`], logged: [] });
  }
});

test("a proposal without a job has nothing to report", async () => {
  assert.deepEqual(await report(undefined, 0), { recorded: [], logged: [] });
});

test("a rate limit is waited out, though not for ever", async () => {
  assert.deepEqual(await report("0a", 2, LIMITED, LIMITED), { recorded: ["0a accepted"], logged: [] });
  const { recorded, logged } = await report("0a", 2, ...Array<Error>(10).fill(LIMITED));
  assert.deepEqual([recorded, logged.length], [[], 1]);
});

test("any other failure is only logged", async () => {
  assert.deepEqual(await report("0a", 0, new Failure("No answer.")), {
    recorded: [],
    logged: ["The audit log lacks the decision on job 0a (rejected): No answer."],
  });
});
