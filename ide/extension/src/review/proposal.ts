import type { EditRequest } from "../engine/types.ts";
import { type LineSpan, splitLines } from "../text/lines.ts";
import type { JudgedHunk } from "./hunks.ts";

/** A suggested change and the user's verdicts so far. It is plain data, so that it can outlive the page. */
export interface Proposal {
  id: string;
  /** The command's title. */
  title: string;
  /** The file's URI. */
  source: string;
  /** The whole file when the command ran, unsaved text included. */
  fileText: string;
  /** The lines of `fileText` that are `request.code`. */
  span: LineSpan;
  request: EditRequest;
  /** The job that made the hunks. */
  jobId?: string;
  /** Empty until the model has answered. */
  hunks: JudgedHunk[];
}

/** The whole file, with other code in place of the selection. */
export function inFile({ fileText, span }: Proposal, code: string): string {
  const lines = splitLines(fileText);
  return lines.slice(0, span.start).join("") + code + lines.slice(span.end).join("");
}
