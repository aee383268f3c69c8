import { now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';

export const PENDING_LIFETIME_S = 600;
/** Anyone can begin a sign-in, so the tables must not grow without end. */
const MAX_PENDING = 5000;

/** Drops the sign-ins that have lapsed, and the oldest if there are too many. */
export async function dropStale(db: Db, table: 'browser_sign_ins' | 'terminal_sign_ins'): Promise<void> {
  const kept = db
    .selectFrom(table)
    .select('hash')
    .where('expires_at', '>', now())
    .orderBy('expires_at', 'desc')
    .limit(MAX_PENDING - 1);
  await db.deleteFrom(table).where('hash', 'not in', kept).execute();
}
