import { setImmediate as yieldTurn } from 'node:timers/promises';
import type { Db } from './tables.ts';

const SLICE_MS = 50;
const SIZES = { first: 2, most: 8192 };

/**
 * Repeats `work`, each time in a transaction, for as long as it says that there is more, and lets other requests in
 * between. SQLite holds the event loop while it works, and rows differ in size by thousands of times, so each size
 * follows from how long the last took. The commit is not timed, since a slow disk is no reason for more commits.
 */
export async function inSlices(db: Db, work: (tx: Db, size: number) => Promise<boolean>): Promise<void> {
  let size = SIZES.first;
  const slice = async (tx: Db) => {
    const started = performance.now();
    const hasMore = await work(tx, size);
    size = performance.now() - started < SLICE_MS ? Math.min(size * 2, SIZES.most) : Math.ceil(size / 2);
    return hasMore;
  };
  while (await db.transaction().execute(slice)) await yieldTurn();
}
