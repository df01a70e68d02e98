/** What can be told about a line without knowing its language. */
export interface OutlineLine {
  text: string;
  /** The line without indentation, comments and the contents of strings. */
  code: string;
  indent: number;
  /** `inside` lines continue a string or a comment, so their indentation means nothing. */
  kind: "code" | "blank" | "comment" | "inside";
  /** Brackets opened, less brackets closed. */
  brackets: number;
}

const TAB_WIDTH = 4;

const COMMENT = [
  String.raw`(?<!\S)/\*[^]*?\*/`,
  String.raw`^[ \t]*(?://|--(?!\w)|#(?![\w[]|!\[)).*`,
  // After code, only the markers that are seldom operators.
  String.raw`(?<!\S)# .*`,
  String.raw`//(?<=[;,{}][ \t]*//).*`,
];
const STRING = [
  String.raw`"""[^]*?"""`,
  String.raw`'''[^]*?'''`,
  String.raw`\x60(?:\\[^]|[^\\\x60])*\x60`,
  String.raw`"(?:\\.|[^\\"\n])*"`,
  // Not a Rust lifetime or the prime of a name.
  String.raw`(?<![&<]|\w\w\w)'(?:\\.|[^\\'\n])*'(?!\w)`,
];
const COMMENT_OR_STRING = new RegExp(`(${COMMENT.join("|")})|${STRING.join("|")}`, "gm");
const INSIDE = "\0";

export function outline(source: string): OutlineLine[] {
  const text = source.replaceAll("\r\n", "\n");
  const masked = text
    .replace(COMMENT_OR_STRING, (match, comment: string | undefined) => {
      const laterLines = `\n${INSIDE}`.repeat(match.split("\n").length - 1);
      return (comment === undefined ? '""' : "") + laterLines;
    })
    .split("\n");
  return text.split("\n").map((line, index) => describe(line, masked[index] ?? ""));
}

function describe(text: string, masked: string): OutlineLine {
  const code = masked.replace(INSIDE, "").trim();
  const margin = text.slice(0, text.length - text.trimStart().length);
  return {
    text,
    code,
    indent: margin.replaceAll("\t", " ".repeat(TAB_WIDTH)).length,
    kind: masked.startsWith(INSIDE) ? "inside" : code ? "code" : text.trim() ? "comment" : "blank",
    brackets: (code.match(/[([{]/g)?.length ?? 0) - (code.match(/[)\]}]/g)?.length ?? 0),
  };
}
