import type { Hunk } from "../engine/types.ts";
import { type LineSpan, splitLines } from "../text/lines.ts";

/** A `flagged` hunk has a warning and counts as rejected, but stays in view until the user decides. */
export type Verdict = "pending" | "flagged" | "accepted" | "rejected";

export interface JudgedHunk extends Hunk {
  verdict: Verdict;
}

/** Some of the hunks, such as those that a version of the code has. */
export type Subset = (hunk: JudgedHunk) => boolean;

export const accepted: Subset = ({ verdict }) => verdict === "accepted";
/** What Accept applies. */
export const wanted: Subset = ({ verdict }) => verdict === "accepted" || verdict === "pending";
/** The diff's right side. Its left side is `accepted`, so a decided hunk drops out of the diff. */
export const shown: Subset = ({ verdict }) => verdict !== "rejected";
export const pending: Subset = ({ verdict }) => verdict === "pending";
export const undecided: Subset = ({ verdict }) => verdict === "pending" || verdict === "flagged";

export function firstVerdict(hunk: Hunk): Verdict {
  return hunk.warning ? "flagged" : "pending";
}

export interface Version {
  text: string;
  /** Where each hunk is in the text, applied or not. */
  spans: LineSpan[];
}

export function applyHunks(oldCode: string, hunks: JudgedHunk[], subset: Subset): Version {
  const old = splitLines(oldCode);
  const spans: LineSpan[] = [];
  let [text, copied, shift] = ["", 0, 0];
  for (const hunk of hunks) {
    const [part, length] = subset(hunk) ? [hunk.newText, hunk.newLines] : [hunk.oldText, hunk.oldLines];
    text += old.slice(copied, hunk.oldStart).join("") + part;
    spans.push({ start: hunk.oldStart + shift, end: hunk.oldStart + shift + length });
    copied = hunk.oldStart + hunk.oldLines;
    shift += length - hunk.oldLines;
  }
  return { text: text + old.slice(copied).join(""), spans };
}

/** The next hunk of a subset in a direction, going round at the ends. */
export function nextHunk(hunks: JudgedHunk[], among: Subset, from: number, step: 1 | -1): number | undefined {
  const open = hunks.flatMap((hunk, index) => (among(hunk) ? [index] : []));
  return step === 1
    ? (open.find((index) => index > from) ?? open[0])
    : (open.findLast((index) => index < from) ?? open.at(-1));
}
