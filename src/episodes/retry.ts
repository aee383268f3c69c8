import { setTimeout as sleep } from 'node:timers/promises';
import { EpisodeFault } from '../environments/fault.ts';
import type { Verdict } from '../environments/verifiers/kind.ts';

/** Whatever its client asks for, since one fault would leave an evaluation without a score. */
export const EVALUATION_TRIES = 3;
const FIRST_PAUSE_MS = 250;

/** Only a fault is tried again, and on the same rollout. The first verdict stands, so a retry cannot shop for a score. */
export async function verifyWithRetries(
  verify: () => Verdict | Promise<Verdict>,
  attempts: number,
  deadline: number,
): Promise<Verdict> {
  for (let attempt = 1, pauseMs = FIRST_PAUSE_MS; ; attempt++, pauseMs *= 4) {
    try {
      return await verify();
    } catch (error) {
      const mayPass = error instanceof EpisodeFault && !error.isUnreadable;
      if (!mayPass || attempt >= attempts || Date.now() + 2 * pauseMs >= deadline) throw error;
      await sleep(pauseMs);
    }
  }
}
