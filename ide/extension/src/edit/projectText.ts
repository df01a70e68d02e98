import { readFile, stat } from "node:fs/promises";
import path from "node:path";

/** The text that the editor has for a file, if it differs from the disk's. */
export type Unsaved = (file: string) => string | undefined;

/** A project's file as the user sees it: unsaved text first, and from disk as UTF-8 or, by its BOM, UTF-16. */
export async function readText(file: string, maxBytes: number, unsaved?: string): Promise<string> {
  const tooLarge = new Error(`it is larger than ${maxBytes / 1024} KiB`);
  const stats = await stat(file);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  // The limit is on UTF-8, which can be half the size of UTF-16.
  if (stats.size > 2 * maxBytes + 2) throw tooLarge;
  const text = unsaved ?? decode(await readFile(file));
  if (Buffer.byteLength(text) > maxBytes) throw tooLarge;
  return text;
}

export function contains(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

/** With forward slashes, as the engine takes a path. */
export function pathFrom(folder: string, file: string): string {
  return path.relative(folder, file).replaceAll(path.sep, "/");
}

/** The folders that hold a file, the nearest first. */
export function foldersAbove(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...foldersAbove(folder)];
}

function decode(bytes: Buffer): string {
  const mark = bytes.toString("hex", 0, 2);
  return new TextDecoder(mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8").decode(bytes);
}
