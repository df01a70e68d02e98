import * as vscode from "vscode";
import type { Ctx } from "../ctx.ts";
import { runEdit } from "../edit/run.ts";
import { tokenVariable } from "../engine/connection.ts";
import type { CommandInfo } from "../engine/types.ts";
import { runFlow } from "../flow/run.ts";
import { plain } from "../text/plain.ts";

const HEADINGS = { edit: "Edit the selection", flow: "Make a commit" };

type Kind = keyof typeof HEADINGS;
type CommandItem = vscode.QuickPickItem & { command?: CommandInfo };

/** Lists the engine's commands as they are now, admins' own included, and runs the chosen one. */
export async function pickCommand(ctx: Ctx, title: string, kinds: Kind[]): Promise<void> {
  const items = ctx.engine.commands().then((commands) => kinds.flatMap((kind) => section(commands, kind)));
  const options = { title, placeHolder: "Choose a command", matchOnDescription: true, matchOnDetail: true };
  const command = (await vscode.window.showQuickPick(items, options))?.command;
  if (command) await (command.kind === "flow" ? runFlow(ctx, command) : runEdit(ctx, command));
}

/** What a click on the status bar item opens. */
export async function showMenu(ctx: Ctx): Promise<void> {
  void ctx.status.check();
  const items = [
    { label: "$(comment-discussion) Chat", command: "pantheon.chat" },
    { label: "$(search) Search…", command: "pantheon.search" },
    { label: "$(checklist) Review Changes", command: "pantheon.reviewChanges" },
    { label: "$(sparkle) Run Command…", command: "pantheon.pickCommand" },
    { label: "$(git-commit) Run Flow…", command: "pantheon.pickFlow" },
    { label: "$(edit) Edit Project…", command: "pantheon.editProject" },
    { label: "$(play) Build & Run", command: "pantheon.buildAndRun" },
    { label: `$(eye) ${ctx.builds.watch ? "End" : "Start"} Watch Mode`, command: "pantheon.toggleWatch" },
    { label: "$(wrench) Fix Failing Build", command: "pantheon.fixBuild" },
    ...(ctx.reviews.all().length + ctx.changes.all().length > 0
      ? [{ label: "$(diff) Reopen Proposal…", command: "pantheon.reopen" }]
      : []),
    ...(tokenVariable(process.env)
      ? []
      : [
          { label: "$(sign-in) Sign In…", command: "pantheon.signIn" },
          { label: "$(sign-out) Sign Out", command: "pantheon.signOut" },
        ]),
    { label: "$(output) Show Log", command: "pantheon.showLog" },
  ];
  const options = { title: "Pantheon", placeHolder: plain(ctx.status.detail) };
  const choice = await vscode.window.showQuickPick(items, options);
  if (choice) await vscode.commands.executeCommand(choice.command);
}

function section(commands: CommandInfo[], kind: Kind): CommandItem[] {
  const items = commands
    .filter((command) => command.kind === kind)
    .map((command) => ({
      label: plain(command.title),
      description: plain(command.name),
      detail: plain(command.description),
      command,
    }));
  return [{ label: HEADINGS[kind], kind: vscode.QuickPickItemKind.Separator }, ...items];
}
