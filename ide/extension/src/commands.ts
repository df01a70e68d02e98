import * as vscode from "vscode";
import { isMendedBySignIn, signIn, signInIfChosen, signOut } from "./account/signIn.ts";
import { WORKING_TREE_COMMANDS } from "./changes/commands.ts";
import { explain, explainFile, newChat, onChatMessage } from "./chat/commands.ts";
import { chatInTerminal } from "./chat/fallback.ts";
import { deleteConversation, exportConversation, showHistory } from "./chat/history.ts";
import { toggleCompletion } from "./completion/provider.ts";
import type { Ctx } from "./ctx.ts";
import { type EditCommand, runAgain, runEdit } from "./edit/run.ts";
import { Failure, messageOf } from "./failure.ts";
import { dismissFinding, fixFinding, reviewChanges, reviewRange } from "./findings/run.ts";
import { writeCommitMessage } from "./git/commitMessage.ts";
import { PLAN_COMMANDS } from "./plans/commands.ts";
import type { JudgedHunk } from "./review/hunks.ts";
import { reopen } from "./review/reopen.ts";
import type { Review } from "./review/review.ts";
import { accept, decideHunk, goToHunk, reject, rejectRest, restoreHunk } from "./review/verdicts.ts";
import { revise } from "./review/writer.ts";
import { search } from "./search/picker.ts";
import { reportError, warn } from "./ui/notify.ts";
import { pickCommand, showMenu } from "./ui/pickers.ts";

export type Command = (ctx: Ctx, ...args: unknown[]) => unknown;

const COMMANDS: Record<string, Command> = {
  addDocstrings: edit({ name: "add-docstrings", title: "Add Docstrings" }),
  refactor: edit({ name: "refactor", title: "Refactor" }),
  fixBug: edit({ name: "fix-bug", title: "Fix Bug" }),
  addTypes: edit({ name: "add-types", title: "Add Types" }),
  optimize: edit({ name: "optimize", title: "Optimize" }),
  editSelection: edit({ name: "edit-selection", title: "Edit Selection", needsInstruction: true }),
  pickCommand: (ctx) => pickCommand(ctx, "Pantheon: Run Command", ["edit", "flow"]),
  pickFlow: (ctx) => pickCommand(ctx, "Pantheon: Run Flow", ["flow"]),

  accept: onReview(accept),
  reject: onReview(reject),
  rejectRest: onReview(rejectRest),
  revise: onReview(revise),
  runAgain: onReview(runAgain),
  cancel: onReview((_, review) => review.writing?.stop.abort()),
  acceptHunk: onReview((ctx, review, hunk) => decideHunk(ctx, review, "accepted", hunk)),
  rejectHunk: onReview((ctx, review, hunk) => decideHunk(ctx, review, "rejected", hunk)),
  restoreHunk: onReview(restoreHunk),
  nextHunk: onReview((ctx, review) => goToHunk(ctx, review, 1)),
  previousHunk: onReview((ctx, review) => goToHunk(ctx, review, -1)),
  reopen,
  swallowKey: (ctx) => ctx.reviews.keyGuard.prolong(),

  ...WORKING_TREE_COMMANDS,
  ...PLAN_COMMANDS,

  chat: (ctx) => ctx.chat.show(),
  newChat,
  showHistory,
  exportConversation: (ctx) => exportConversation(ctx),
  deleteConversation: (ctx) => deleteConversation(ctx),
  chatInTerminal,
  chatMessage: onChatMessage,
  explain,
  explainFile,
  search,
  toggleCompletion,

  reviewChanges,
  reviewRange,
  fixFinding,
  dismissFinding,
  dismissFindings: (ctx) => ctx.findings.clear(),
  writeCommitMessage,

  signIn,
  signOut,
  menu: showMenu,
  showLog: (ctx) => ctx.log.show(),
};

/** Title buttons run these under a second name, since a text button prints its command's key and overflows. */
const BUTTONS = ["accept", "reject", "revise", "cancel", "acceptChange", "rejectChange"];

export function registerCommands(ctx: Ctx): vscode.Disposable[] {
  const commands = Object.entries(COMMANDS);
  const buttons = commands
    .filter(([name]) => BUTTONS.includes(name))
    .map(([name, command]) => [`${name}Button`, command] as const);
  return [...commands, ...buttons].map(([name, command]) =>
    vscode.commands.registerCommand(`pantheon.${name}`, async (...args: unknown[]) => {
      ctx.secretStore.forgetFailure();
      try {
        await command(ctx, ...args);
      } catch (error) {
        if (error instanceof Failure) void ctx.status.check();
        else if (error instanceof Error) ctx.log.error(error);
        if (isMendedBySignIn(error)) void warn(messageOf(error), "Sign In").then(signInIfChosen);
        else void reportError(ctx.log, messageOf(error));
      }
    }),
  );
}

function edit(command: EditCommand): Command {
  return (ctx, range) => runEdit(ctx, command, range instanceof vscode.Range ? range : undefined);
}

/** Buttons and lenses pass the diff's URI, and lenses their hunk. Keys and the palette mean the active tab. */
function onReview(act: (ctx: Ctx, review: Review, hunk?: JudgedHunk) => unknown): Command {
  return (ctx, uri, detail) => {
    const review = uri instanceof vscode.Uri ? ctx.reviews.of(uri) : ctx.reviews.active();
    const hunk = detail instanceof Object && "verdict" in detail ? (detail as JudgedHunk) : undefined;
    return review && act(ctx, review, hunk);
  };
}
