import assert from "node:assert/strict";
import { test } from "node:test";
import { hasMixedEndings, splitLines } from "../src/text/lines.ts";
import { plain } from "../src/text/plain.ts";

test("only a line feed ends a line", () => {
  assert.deepEqual(splitLines("a\r\n\nb\u2028c\fd"), ["a\r\n", "\n", "b\u2028c\fd"]);
  assert.deepEqual(splitLines(""), []);
});

test("endings are mixed if the editor would change any", () => {
  assert.deepEqual(["a\nb\n", "a\r\nb\r\n", "a"].filter(hasMixedEndings), []);
  assert.ok(["a\r\nb\n", "\na\r\n", "a\rb\n"].every(hasMixedEndings));
});

test("links, icons and control characters become text", () => {
  assert.equal(
    plain("[Fix](command:a.b) [[x]](https://a.test)"),
    "[Fix] (command:a.b) [[x]] (https://a.test)",
  );
  assert.equal(plain("[a]\0(command:b)\n\u202ec"), "[a] (command:b) c");
  assert.doesNotMatch(plain("$(check) done"), /\$\(/);
  assert.equal(plain("数据 1.py: a[0] (x)"), "数据 1.py: a[0] (x)");
});
