import type * as vscode from "vscode";
import type { GodsSecretStore } from "./account/secretStore.ts";
import type { Builds } from "./build/builds.ts";
import type { Changes } from "./changes/changes.ts";
import type { Chat } from "./chat/chat.ts";
import type { Engine } from "./engine/client.ts";
import type { Findings } from "./findings/comments.ts";
import type { Board } from "./plans/board.ts";
import type { Reviews } from "./review/reviews.ts";
import type { WorkingTrees } from "./search/trees.ts";
import type { Status } from "./ui/status.ts";

/** All the state that commands share. */
export interface Ctx {
  board: Board;
  builds: Builds;
  changes: Changes;
  engine: Engine;
  log: vscode.LogOutputChannel;
  reviews: Reviews;
  secretStore: GodsSecretStore;
  status: Status;
  trees: WorkingTrees;
  chat: Chat;
  findings: Findings;
}
