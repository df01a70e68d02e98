import { diffArrays } from "diff";
import { type LineSpan, splitLines, withoutEnding } from "./lines.ts";

export interface Relocation {
  /** The lines are as they were. If not, `span` is what has become of them, and may be empty. */
  intact: boolean;
  span: LineSpan;
}

/** Past this many changed lines, comparing would stall the editor; only a unique match is trusted then. */
const MAX_CHANGED_LINES = 3000;

/** Finds where some lines of `then` are `now`. Equal lines elsewhere in the file are not mistaken for them. */
export function relocate(then: string, now: string, span: LineSpan): Relocation {
  if (then === now) return { intact: true, span };
  const [before, after] = [comparable(then), comparable(now)];
  if (span.start > 0 && span.start === before.length) {
    // The place after the last line has no text to be known by, so it goes with that line.
    const last = relocate(then, now, { start: span.start - 1, end: span.start });
    if (last.intact && last.span.end === after.length) {
      return { intact: true, span: { start: after.length, end: after.length + 1 } };
    }
  }
  const wanted = before.slice(span.start, span.end);
  const standsAt = (lines: string[], start: number): boolean =>
    wanted.every((line, offset) => lines[start + offset] === line);
  const kept = keptLines(before, after);

  // A comparison may pair a line such as `}` with its twin in added code, so each line only casts a vote.
  const votes = new Map<number, number>();
  wanted.forEach((_, offset) => {
    const line = kept.get(span.start + offset);
    if (line !== undefined) votes.set(line - offset, (votes.get(line - offset) ?? 0) + 1);
  });
  let start = [...votes]
    .sort((a, b) => b[1] - a[1])
    .map(([candidate]) => candidate)
    .find((candidate) => standsAt(after, candidate));

  if (start === undefined && wanted.length > 0) {
    // Lines that were cut and pasted count as deleted above.
    const places = (lines: string[]): number[] => [...lines.keys()].filter((at) => standsAt(lines, at));
    const [only, ...others] = places(after);
    if (others.length === 0 && places(before).length === 1) start = only;
  }
  if (start !== undefined) {
    // Under another header, while their own still stands, equal lines are a new twin of lines that changed.
    const [own, found] = [headerOf(before, span.start), headerOf(after, start)];
    if (kept.has(own) && before[own] !== after[found]) start = undefined;
  }
  if (start === undefined) return { intact: false, span: remains(kept, span, after.length) };

  const end = start + wanted.length;
  const lostLastEnding = endsLine(then, span.end) && !endsLine(now, end);
  return { intact: !lostLastEnding, span: { start, end } };
}

function comparable(text: string): string[] {
  return splitLines(text).map(withoutEnding);
}

/** The nearest line above that is indented less than the code from `start` on, or -1. */
function headerOf(lines: string[], start: number): number {
  const depths = lines.map((line) => line.search(/\S/));
  const depth = depths.slice(start).find((found) => found >= 0) ?? 0;
  return depths.slice(0, start).findLastIndex((found) => found >= 0 && found < depth);
}

function endsLine(text: string, lineCount: number): boolean {
  return splitLines(text)[lineCount - 1]?.endsWith("\n") ?? false;
}

/** The new number of each line that was left alone, by its old number. */
function keptLines(before: string[], after: string[]): Map<number, number> {
  const kept = new Map<number, number>();
  let [from, to] = [0, 0];
  for (const change of diffArrays(before, after, { maxEditLength: MAX_CHANGED_LINES }) ?? []) {
    if (change.added) to += change.count;
    else if (change.removed) from += change.count;
    else for (let left = change.count; left > 0; left--) kept.set(from++, to++);
  }
  return kept;
}

/** All that lies between the nearest unchanged lines on either side. */
function remains(kept: Map<number, number>, span: LineSpan, lineCount: number): LineSpan {
  const pairs = [...kept];
  const above = pairs.findLast(([old]) => old < span.start)?.[1] ?? -1;
  const below = pairs.find(([old]) => old >= span.end)?.[1] ?? lineCount;
  return { start: above + 1, end: below };
}
