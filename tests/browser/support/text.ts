import type { Locator } from "playwright-core";

/** Matches literal text in the editor, which draws spaces as non-breaking ones. */
export function matching(text: string): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s"));
}

/** The lines that an editor has drawn, top to bottom. Their order in the page is arbitrary. */
export async function visibleText(editor: Locator): Promise<string> {
  const lines = await editor
    .locator(".lines-content > .view-lines > .view-line")
    .evaluateAll((all) => all.map((line) => ({ top: parseFloat(line.style.top), text: line.textContent })));
  return lines
    .sort((a, b) => a.top - b.top)
    .map((line) => line.text.replaceAll("\u00a0", " "))
    .join("\n");
}
