import type { Ignore } from "../edit/ignore.ts";
import type { WorkingTree } from "../engine/types.ts";

/** A repository as the engine last got it. */
export interface Uploaded {
  /** The folder that the tree's paths start from. */
  root: string;
  workingTree: WorkingTree;
  /** The list as it was before the upload. */
  ignore: Ignore | undefined;
}

/** The latest uploaded tree of each repository. Uploads run one at a time. */
export class WorkingTrees {
  private readonly uploaded = new Map<string, Uploaded>();
  /** Uploads that have not begun, which a further caller can share. */
  private readonly waiting = new Map<string, Promise<Uploaded>>();
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly upload: (root: string) => Promise<Uploaded>) {}

  latest(root: string): Uploaded | undefined {
    return this.uploaded.get(root);
  }

  /** A tree with all that was saved before this call. */
  fresh(root: string): Promise<Uploaded> {
    const next = this.waiting.get(root) ?? this.queue.then(() => this.run(root));
    if (!this.waiting.has(root)) this.queue = next.catch(() => undefined);
    this.waiting.set(root, next);
    return next;
  }

  forget(root: string): void {
    this.uploaded.delete(root);
  }

  forgetAll(): void {
    this.uploaded.clear();
  }

  private async run(root: string): Promise<Uploaded> {
    this.waiting.delete(root);
    try {
      const uploaded = await this.upload(root);
      this.uploaded.set(root, uploaded);
      return uploaded;
    } catch (error) {
      this.forget(root);
      throw error;
    }
  }
}
