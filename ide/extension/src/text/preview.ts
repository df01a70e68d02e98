import { splitLines } from "./lines.ts";

/** How far ahead in the old code a new line is looked for. */
const LOOKAHEAD = 200;
/** One matching line may pass over this many more old lines than the model has replaced. */
const SLACK = 2;

export interface Preview {
  text: string;
  /** How many of its lines the model wrote. The rest is old code that it has not reached. */
  written: number;
}

/** Shows a reply in the making: the draft, then the rest of the old code, so that none of it flashes as deleted. */
export function preview(oldCode: string, draft: string): Preview {
  const old = splitLines(oldCode);
  const lines = splitLines(draft);
  const unfinished = draft.endsWith("\n") ? undefined : lines.pop();
  const rest = old.slice(linesReached(old, lines));
  if (unfinished !== undefined && !isStartOfOld(unfinished, rest)) lines.push(`${unfinished}\n`);
  return { text: [...lines, ...rest].join(""), written: lines.length };
}

function linesReached(oldLines: string[], newLines: string[]): number {
  const [old, written] = [oldLines.map((line) => line.trim()), newLines.map((line) => line.trim())];
  let reached = 0;
  let unmatched = 0;
  written.forEach((line, index) => {
    const distance = old.slice(reached, reached + LOOKAHEAD).indexOf(line);
    // Blank lines and lone brackets are everywhere, and a far match counts only if the line before agrees.
    const near = distance <= unmatched + SLACK || old[reached + distance - 1] === written[index - 1];
    if (distance === 0 || (distance > 0 && near && /[\p{L}\p{N}]/u.test(line))) {
      reached += distance + 1;
      unmatched = 0;
    } else unmatched++;
  });
  return reached;
}

/** The line being written may turn out to be one of the next old lines, which is on the screen already. */
function isStartOfOld(unfinished: string, rest: string[]): boolean {
  const start = unfinished.trim();
  return start === "" || rest.slice(0, SLACK + 1).some((line) => line.trim().startsWith(start));
}
