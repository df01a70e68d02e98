import path from "node:path";
import * as vscode from "vscode";
import { askGods } from "./account/gods.ts";
import { GodsSecretStore } from "./account/secretStore.ts";
import { offerSignIn } from "./account/signIn.ts";
import { Builds } from "./build/builds.ts";
import type { Change } from "./changes/change.ts";
import { Changes } from "./changes/changes.ts";
import { Outline } from "./changes/outline.ts";
import { ChangeView } from "./changes/view.ts";
import { Chat } from "./chat/chat.ts";
import { ChatStore } from "./chat/store.ts";
import { registerCommands } from "./commands.ts";
import { offerCompletion } from "./completion/provider.ts";
import type { Ctx } from "./ctx.ts";
import { offerQuickFix } from "./edit/quickFix.ts";
import { Engine } from "./engine/client.ts";
import { messageOf } from "./failure.ts";
import { Findings } from "./findings/comments.ts";
import { adoptBundledGods } from "./flow/program.ts";
import { Board } from "./plans/board.ts";
import { restoreBuild } from "./plans/build.ts";
import { PlanChecks } from "./plans/checks.ts";
import { offerPlanCompletion } from "./plans/completion.ts";
import { TaskLogs } from "./plans/logs.ts";
import { showWaiting } from "./review/reopen.ts";
import { Reviews } from "./review/reviews.ts";
import { ProposalStore } from "./review/store.ts";
import { ReviewView } from "./review/view.ts";
import { stopWhenClosed } from "./review/writer.ts";
import { Saved } from "./saved.ts";
import { WorkingTrees } from "./search/trees.ts";
import { upload } from "./search/upload.ts";
import { Warmer } from "./search/warm.ts";
import { Status } from "./ui/status.ts";

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Pantheon", { log: true });
  await adoptBundledGods(context).catch((error: unknown) =>
    log.warn(`The bundled gods could not be set up: ${messageOf(error)}`),
  );
  const secretStore = new GodsSecretStore(() => askGods(["__token"]));
  const engine = new Engine(process.env, secretStore);

  // Not the workspace's own storage: after a reload, the old page's extension host may still have that locked.
  const workspace = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  const [storage, key] = [context.globalStorageUri.fsPath, workspace?.path ?? ""];
  const onError = (error: unknown): void =>
    log.warn(`A proposal could not be stored or read back: ${messageOf(error)}`);
  const store = new ProposalStore(storage, key, onError);
  const reviews = new Reviews(store, await store.load());
  const changeStore = new ProposalStore<Change>(path.join(storage, "changes"), key, onError);
  const changes = new Changes(changeStore, await changeStore.load(), reviews.keyGuard);
  const bookmarks = new ChatStore(storage, key, (error) =>
    log.warn(`The open conversation could not be noted or read back: ${messageOf(error)}`),
  );
  const services = { engine, log, status: new Status(engine, log), trees: new WorkingTrees(upload) };
  const chat = new Chat(services, bookmarks, context.extensionUri);
  const board = new Board(
    new Saved(path.join(storage, "build-v1"), key, (error) =>
      log.warn(`The build could not be noted or read back: ${messageOf(error)}`),
    ),
  );
  const ctx: Ctx = {
    ...services,
    board,
    builds: new Builds(),
    changes,
    reviews,
    secretStore,
    chat,
    findings: new Findings(),
  };

  context.subscriptions.push(
    reviews,
    ctx.status,
    new ReviewView(reviews),
    ctx.builds,
    changes,
    new ChangeView(changes),
    new Outline(changes),
    showWaiting(ctx),
    stopWhenClosed(ctx),
    offerQuickFix(),
    offerSignIn(ctx, context.globalState),
    chat,
    ctx.findings,
    new Warmer(ctx),
    offerCompletion(ctx),
    board,
    new TaskLogs(board),
    new PlanChecks(log),
    offerPlanCompletion(),
    ...registerCommands(ctx),
    log,
  );
  restoreBuild(ctx).catch((error: unknown) => log.warn(`The build was not rejoined: ${messageOf(error)}`));
}
