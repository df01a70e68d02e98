import assert from "node:assert/strict";
import { test } from "node:test";
import { preview } from "../src/text/preview.ts";

const OLD = "def f(a):\n    b = a\n    return b\n\ndef g(a):\n    c = a\n    return b\n";

test("before the first word, the old code stands", () => {
  assert.deepEqual(preview(OLD, ""), { text: OLD, written: 0 });
});

test("a reply that only repeats the code never shows a change", () => {
  for (let length = 0; length <= OLD.length; length++)
    assert.equal(preview(OLD, OLD.slice(0, length)).text, OLD);
});

test("while a reply only adds lines, every old line is there at every moment", () => {
  const reply = OLD.replace(/:\n/g, ':\n    """Doc.\n\n    More.\n    """\n');
  for (let length = 0; length <= reply.length; length++) {
    const missing = OLD.split("\n");
    for (const line of preview(OLD, reply.slice(0, length)).text.split("\n")) {
      if (line === missing[0]) missing.shift();
    }
    assert.deepEqual(missing, [], `after ${length} characters`);
  }
});

test("a new line shows as it is written", () => {
  assert.deepEqual(preview("a\nb\n", "a\n# hal"), { text: "a\n# hal\nb\n", written: 2 });
});

test("a replaced line goes once the model is past it", () => {
  assert.equal(preview("a\nb\nc\nd\n", "a\nB\n").text, "a\nB\nb\nc\nd\n");
  assert.equal(preview("a\nb\nc\nd\n", "a\nB\nc\n").text, "a\nB\nc\nd\n");
});

test("one line that also occurs far below deletes nothing, but two do", () => {
  const old = "a\nb\nc\nd\ne\nf\ng\nh\n";
  assert.equal(preview(old, "f\n").text, `f\n${old}`);
  assert.equal(preview(old, "f\ng\n").text, "f\ng\nh\n");
});
