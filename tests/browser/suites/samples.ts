import type { Scene } from "../support/scene.ts";

const NAMES = ["one", "two", "three"] as const;

/** Three functions on 8 lines, with a docstring in those named. Each docstring is a hunk of its own. */
export function functions(...documented: (typeof NAMES)[number][]): string {
  return NAMES.map((name, index) => {
    const docstring = documented.includes(name) ? `    """Give ${name}."""\n` : "";
    return `def ${name}():\n${docstring}    return ${index + 1}\n`;
  }).join("\n");
}

export const PLAIN = functions();
export const DOCUMENTED = functions(...NAMES);

/** A reply as a model gives it. */
export function fenced(code: string): string {
  return `\`\`\`\n${code}\`\`\``;
}

/** Has the model answer Add Docstrings on those lines of the open file, and waits for the proposal. */
export async function propose({ ide, model }: Scene, reply = DOCUMENTED, first = 1, last = 8): Promise<void> {
  await model.script({ text: fenced(reply) });
  await ide.selectLines(first, last);
  await ide.command("Pantheon: Add Docstrings");
  await ide.diff.button("Accept").waitFor();
}
