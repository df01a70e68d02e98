import type { FlowReport } from "../engine/types.ts";

/** Leaves room in a notification for the notes after it. The log has the whole text. */
const ACCOUNT_CHARACTERS = 300;

export interface Summary {
  /** `attention`: there is a commit, but not everywhere that the user may expect it. */
  tone: "fine" | "attention" | "failed";
  text: string;
}

/** How a flow ended, most important first, since a notification cuts long text off. */
export function summarize(report: FlowReport, notes: string[]): Summary {
  const { status, message, error, divertedReason, notPushedReason, local } = report;
  const parts = [
    error && status === "failed" ? error.detail : message,
    status === "failed" ? error?.hint : undefined,
    divertedReason,
    notPushedReason && `Not pushed: ${notPushedReason}`,
    local?.detail,
    local?.hint && `To bring it in, run \`${local.hint}\``,
    report.summary && shortened(report.summary),
    ...notes,
    report.verificationReason && `Unverified: ${report.verificationReason}`,
  ];
  const sentences = parts.flatMap((part) => (part ? [/[.!?…]$/.test(part) ? part : `${part}.`] : []));
  const astray = Boolean(divertedReason ?? notPushedReason) || local?.fastForwarded === false;
  return {
    tone: status === "failed" ? "failed" : astray ? "attention" : "fine",
    text: sentences
      .filter((sentence, at) => !sentences.slice(0, at).some((s) => s.includes(sentence)))
      .join(" "),
  };
}

function shortened(account: string): string {
  const characters = Array.from(account.trim().replace(/\s+/g, " "));
  const kept = characters.slice(0, ACCOUNT_CHARACTERS).join("");
  return characters.length > ACCOUNT_CHARACTERS ? `${kept.replace(/ \S*$/, "")}…` : kept;
}
