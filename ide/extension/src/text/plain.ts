/**
 * Makes outside text inert in notifications, pickers and lenses. They render `[label](target)` as a link,
 * which may run a command, and `$(name)` as an icon.
 */
export function plain(text: string): string {
  return text
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .replaceAll("](", "] (")
    .replaceAll("$(", "$\u200b(")
    .trim();
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
