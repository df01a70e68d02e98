import assert from "node:assert/strict";
import { test } from "node:test";
import { relocate } from "../src/text/relocate.ts";

const F = "def f():\n    return 1\n\n";
const G = "def g():\n    return 1\n";
const BODY_OF_G = { start: 4, end: 5 };
const at = (start: number, end: number) => ({ intact: true, span: { start, end } });

test("lines stay put when the changes are below them", () => {
  assert.deepEqual(relocate(F + G, `${F}${G}print(g())\n`, BODY_OF_G), at(4, 5));
});

test("lines move with what is added or removed above, and their twin is left alone", () => {
  assert.deepEqual(relocate(F + G, `a\nb\nc\n${F}${G}`, BODY_OF_G), at(7, 8));
  assert.deepEqual(relocate(F + G, G, BODY_OF_G), at(1, 2));
});

test("typing in the lines is a conflict, though their twin still matches", () => {
  const typed = `${F}def g():\n    x = 2\n    return 1 + x\n`;
  assert.deepEqual(relocate(F + G, typed, BODY_OF_G), { intact: false, span: { start: 4, end: 6 } });
});

test("typing in the lines is a conflict, though a new function below has their old text", () => {
  const typed = "def g():\n    return 5\n\ndef h():\n    return 1\n";
  assert.deepEqual(relocate(G, typed, { start: 1, end: 2 }), { intact: false, span: { start: 1, end: 5 } });
});

test("a new line above them, or a new name for their function, is no conflict", () => {
  assert.deepEqual(
    relocate(G, G.replace("\n", "\n    if x:\n        y()\n"), { start: 1, end: 2 }),
    at(3, 4),
  );
  assert.deepEqual(relocate(G, G.replace("g()", "h()"), { start: 1, end: 2 }), at(1, 2));
});

test("a line added among them is a conflict", () => {
  assert.equal(relocate(G, "def g():\n    pass\n    return 1\n", { start: 0, end: 2 }).intact, false);
});

test("deleting them is a conflict, though their twin still matches", () => {
  assert.deepEqual(relocate(F + G, F, BODY_OF_G), { intact: false, span: { start: 3, end: 3 } });
});

test("a new function above that starts alike is no conflict", () => {
  const then = `@cache\n${G}`;
  assert.deepEqual(relocate(then, `@cache\ndef h():\n    pass\n\n${then}`, { start: 0, end: 3 }), at(4, 7));
});

test("lines that were cut and pasted are followed", () => {
  const rest = "a\nb\nc\nd\n";
  assert.deepEqual(relocate(G + rest, rest + G, { start: 0, end: 2 }), at(4, 6));
});

test("a switch of line endings is no conflict", () => {
  assert.deepEqual(relocate(F + G, (F + G).replaceAll("\n", "\r\n"), BODY_OF_G), at(4, 5));
});

test("the last line may gain an ending, but not lose the one that hunks count on", () => {
  assert.deepEqual(relocate("a\nb", "a\nb\nc", { start: 1, end: 2 }), at(1, 2));
  assert.equal(relocate("a\nb\n", "a\nb", { start: 1, end: 2 }).intact, false);
});

test("in a file changed past comparing, only a unique match is trusted", () => {
  const flood = Array.from({ length: 4000 }, (_, line) => `x${line}\n`).join("");
  assert.deepEqual(relocate(F + G, flood + F + G, { start: 3, end: 5 }), at(4003, 4005));
  assert.equal(relocate(F + G, flood + F + G, BODY_OF_G).intact, false);
});

test("the empty place at the file's end goes with the last line, until something is typed there", () => {
  assert.deepEqual(relocate("a\n", "a\n", { start: 1, end: 2 }), at(1, 2));
  assert.deepEqual(relocate("a\n", "#\na\n", { start: 1, end: 2 }), at(2, 3));
  assert.equal(relocate("a\n", "a\nb", { start: 1, end: 2 }).intact, false);
  assert.equal(relocate("a\n", "#\na", { start: 1, end: 2 }).intact, false);
  assert.equal(relocate("a\n", "b\n", { start: 1, end: 2 }).intact, false);
});
