import { setImmediate as yieldTurn } from 'node:timers/promises';

const SLICE_MS = 50;
const SIZES = { first: 8, most: 8192 };

/**
 * Repeats `work` for as long as it says that there is more, and lets other requests in between. SQLite holds the event
 * loop while it works, and rows differ in size by thousands of times, so each size follows from how long the last took.
 */
export async function inSlices(work: (size: number) => Promise<boolean>): Promise<void> {
  for (let size = SIZES.first; ; await yieldTurn()) {
    const started = performance.now();
    if (!(await work(size))) return;
    size = performance.now() - started < SLICE_MS ? Math.min(size * 2, SIZES.most) : Math.ceil(size / 2);
  }
}
