import { setTimeout as pause } from "node:timers/promises";

/** Generous, because only a failing test ever waits this long. */
export const PATIENCE_MS = 60_000;

/** Repeats `check` until it stops throwing, and gives its result. At the deadline, its last error is thrown. */
export async function eventually<T>(check: () => T | Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(100);
    }
  }
}
