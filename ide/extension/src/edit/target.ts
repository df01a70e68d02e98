import { setTimeout as after } from "node:timers/promises";
import * as vscode from "vscode";
import { Blocks } from "../text/blocks.ts";
import type { LineSpan } from "../text/lines.ts";

/** A language server that is still starting must not hold up the diff. */
const SYMBOLS_TIMEOUT_MS = 1500;

const { Constructor, Function: Func, Method, Class, Struct, Interface, Enum } = vscode.SymbolKind;
const CALLABLE = [Func, Method, Constructor];
const TYPES = [Class, Struct, Interface, Enum];
/** How language servers name functions that have no name. */
const ANONYMOUS = /^<|callback$/;

/** The lines that a command works on: those that the selection touches, or the block around the cursor, if any. */
export async function targetLines(
  document: vscode.TextDocument,
  selection: vscode.Range,
): Promise<LineSpan | undefined> {
  const { start, end } = selection;
  if (!selection.isEmpty) return { start: start.line, end: end.character === 0 ? end.line : end.line + 1 };

  const symbols = (await documentSymbols(document)) ?? [];
  const blocks = new Blocks(document.getText());
  return fromSymbols(symbols, start.line, blocks) ?? blocks.enclosing(start.line);
}

function fromSymbols(symbols: vscode.DocumentSymbol[], line: number, blocks: Blocks): LineSpan | undefined {
  const around: { symbol: vscode.DocumentSymbol; span: LineSpan }[] = [];
  for (let level = symbols; ;) {
    const found = level
      .map((symbol) => ({ symbol, span: blocks.withPreamble(linesOf(symbol, blocks)) }))
      .find(({ span }) => span.start <= line && line < span.end);
    if (!found) break;
    around.unshift(found);
    level = found.symbol.children;
  }
  const callable = around.find(
    ({ symbol }) => CALLABLE.includes(symbol.kind) && !ANONYMOUS.test(symbol.name),
  );
  return (callable ?? around.find(({ symbol }) => TYPES.includes(symbol.kind)))?.span;
}

/** Some servers report only the line of a symbol's name. */
function linesOf({ range }: vscode.DocumentSymbol, blocks: Blocks): LineSpan {
  if (range.isSingleLine) return blocks.statement(range.start.line);
  return { start: range.start.line, end: range.end.character === 0 ? range.end.line : range.end.line + 1 };
}

function documentSymbols({ uri }: vscode.TextDocument): Promise<vscode.DocumentSymbol[] | undefined> {
  const symbols = vscode.commands
    .executeCommand<vscode.DocumentSymbol[] | undefined>("vscode.executeDocumentSymbolProvider", uri)
    .then(undefined, () => undefined);
  return Promise.race([symbols, after(SYMBOLS_TIMEOUT_MS, undefined)]);
}
