import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for work only so long, so that no client or proxy times out. The work goes on, and a later failure is lost. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  await Promise.race([work, sleep(ms, undefined, { ref: false })]);
}
