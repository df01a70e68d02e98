import { parseUrl, type SecretStore } from "../engine/connection.ts";
import type { Login } from "../engine/login.ts";
import { Failure } from "../failure.ts";

type AskGods = () => Promise<{ url: string; token: string }>;

/** The system's secret store, which gods reads once for each login. */
export class GodsSecretStore implements SecretStore {
  private last: { stamp: string; token: Promise<string>; failed?: boolean } | undefined;

  constructor(private readonly ask: AskGods) {}

  /** A failure is remembered too: each poll of the status would open a locked store's dialog again. */
  tokenOf(login: Login): Promise<string> {
    if (this.last?.stamp !== login.stamp) {
      const last = { stamp: login.stamp, token: this.read(login), failed: false };
      last.token.catch(() => (last.failed = true));
      this.last = last;
    }
    return this.last.token;
  }

  /** For when the user acts, and may have unlocked the store. */
  forgetFailure(): void {
    if (this.last?.failed) this.last = undefined;
  }

  private async read(login: Login): Promise<string> {
    const { url, token } = await this.ask();
    if (parseUrl(url) === parseUrl(login.url)) return token;
    throw new Failure("The login changed while it was being read.", "Try again.", "unauthorized");
  }
}
