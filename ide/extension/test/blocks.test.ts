import assert from "node:assert/strict";
import { test } from "node:test";
import { Blocks } from "../src/text/blocks.ts";

/**
 * Each line begins with a mark: `*` the line is in the block, and a cursor there must find it; `+` the line is in
 * the block, but a cursor there may find another; `.` the line is outside.
 */
function check(marked: string): void {
  const rows = marked.trim().split("\n");
  const marks = rows.map((row) => row[0]);
  const expected = {
    start: marks.findIndex((mark) => mark !== "."),
    end: marks.findLastIndex((mark) => mark !== ".") + 1,
  };
  assert.ok(marks.includes("*"));
  for (const ending of ["\n", "\r\n"]) {
    const blocks = new Blocks(rows.map((row) => row.slice(2) + ending).join(""));
    rows.forEach((row, line) => {
      if (row.startsWith("*"))
        assert.deepEqual(blocks.enclosing(line), expected, `from line ${line}: ${row}`);
    });
  }
}

test("a Python function, with its comment and decorators", () =>
  check(`
. import os
.
* # Sums an order.
* @cache
* @route(
*     "/total",
* )
* async def total(
*     items,
* ) -> int:
*     if items:
*         return sum(items) // 2
*     else:
*         pass
*
*     # Nothing to add.
*     return 0
.
. # About the next one.
. def other():
.     pass
`));

test("a method, not its class", () =>
  check(`
. class Cart:
.     def clear(self):
.         self.items = []
.
*     @property
*     def size(self):
*         for item in self.items:
*             yield item
.
.     def other(self):
.         pass
`));

test("a class, from a line outside its methods", () =>
  check(`
. x = 1
* class Cart:
*     limit = 3
+
+     def clear(self):
+         pass
. y = 2
`));

test("strings that reach the margin or hold brackets", () =>
  check(`
* def query():
*     sql = """
* def not_a_function(:
*
* """
*     return f'{sql}(' + ")"  # :-(
. def other():
.     pass
`));

test("a Rust method, with lifetimes, attributes and a where clause", () =>
  check(`
. impl<'a> Parser<'a> {
*     /// Reads a word.
*     #[must_use]
*     pub(crate) async fn word<T>(&'a self, rest: &'a str) -> T
*     where
*         T: From<char>,
*     {
*         match rest {
*             "" => '{'.into(),
*             _ => todo!(),
*         }
*     }
.
.     fn other() {}
. }
`));

test("a TypeScript method, from inside a callback", () =>
  check(`
. class Store {
*   /**
*    * Loads all {items.
*    */
*   @Log()
*   async load(
*     ids: string[],
*   ): Promise<void> {
*     ids.forEach((id) => {
*       this.fetch(\`/a/\${id}\`);
*     });
*     if (done()) {
*       return;
*     } else {
*       retry();
*     }
*   }
.   other(): void {}
. }
`));

test("an arrow function", () =>
  check(`
. const a = 1;
* export const total = async (items: Item[]): Promise<number> => {
*   for (const item of items) {
*     add(item);
*   }
* };
. const b = 2;
`));

test("C, with braces on their own lines and directives", () =>
  check(`
. #include <stdio.h>
.
* /* Counts. */
* static int count(const char *text)
* {
*     int n = 0;
* #ifdef DEBUG
*     puts(text);
* #endif
*     while (*text++)
*     {
*         n++;
*     }
*     return n;
* }
. int other(void);
`));

test("Go, with tabs", () =>
  check(`
. package main
.
* // Close ends it.
* func (s *Server) Close() error {
* \tswitch s.state {
* \tcase open:
* \t\treturn s.stop()
* \t}
* \treturn nil
* }
`));

test("Ruby, to its end", () =>
  check(`
. class Cart
*   def total
*     items.each do |item|
*       add item
*     end
*   rescue Error
*     0
*   end
. end
`));

test("a shell function, without the interpreter line", () =>
  check(`
. #!/bin/sh
* # Deploys.
* deploy() {
*   if [ $# -gt 0 ]; then
*     echo "$1"
*   fi
* }
. deploy
`));

test("a function with a bracket that is never closed", () => {
  check(`
* def broken(a):
*     return max(a, 1
. def other():
.     return min(1, 2)
`);
  check(`
. class A {
*   broken() {
*     if (a) {
*       b();
*   }
.   other() {}
. }
`);
});

test("the innermost block where there is no function", () =>
  check(`
. services:
*   web:
*     image: nginx
*     restart: always
.   db:
.     image: postgres
`));

test("the paragraph where there is no block", () =>
  check(`
. import os
.
* a = 1
* b = 2
. def f():
.     pass
`));

test("nothing between top-level blocks, or in an empty file", () => {
  assert.equal(new Blocks("def f():\n    pass\n\ndef g():\n    pass\n").enclosing(2), undefined);
  assert.equal(new Blocks("").enclosing(0), undefined);
});
