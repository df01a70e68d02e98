import { setTimeout as pause } from "node:timers/promises";
import type { Engine } from "../engine/client.ts";
import type { Decision } from "../engine/types.ts";
import { Failure, messageOf } from "../failure.ts";
import type { Proposal } from "./proposal.ts";

const ATTEMPTS = 4;

interface Reporter {
  engine: Pick<Engine, "decide">;
  log: { warn(message: string): void };
}

/** Tells the audit log how many of a proposal's hunks went into the file. It never fails, so nothing need await it. */
export async function reportDecision(
  { engine, log }: Reporter,
  { jobId, hunks }: Pick<Proposal, "jobId" | "hunks">,
  applied: number,
): Promise<void> {
  if (!jobId) return;
  const verdict: Decision["verdict"] =
    applied === 0 ? "rejected" : applied < hunks.length ? "partlyAccepted" : "accepted";
  for (let attempt = 1; ; attempt++) {
    try {
      await engine.decide(jobId, { verdict });
      return;
    } catch (error) {
      const wait = error instanceof Failure ? error.retryAfterSecs : undefined;
      if (wait === undefined || attempt === ATTEMPTS) {
        log.warn(`The audit log lacks the decision on job ${jobId} (${verdict}): ${messageOf(error)}`);
        return;
      }
      await pause(wait * 1000);
    }
  }
}
