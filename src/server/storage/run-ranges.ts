import { setImmediate } from 'node:timers/promises';
import { type Expression, type SqlBool, sql } from 'kysely';
import type { Db } from '../db/tables.ts';

const RUNS_AT_ONCE = 500;

/**
 * Conditions that between them cover every run, the newest first. SQLite holds the event loop for as long as a query
 * reads rows, whether or not they match, so a search of the specs takes one range at a time.
 */
export async function* runRanges(db: Db): AsyncGenerator<Expression<SqlBool>> {
  for (let before = Number.MAX_SAFE_INTEGER; ; await setImmediate()) {
    const last: { ordinal: number } | undefined = await db
      .selectFrom('runs')
      .select('ordinal')
      .where('ordinal', '<', before)
      .orderBy('ordinal', 'desc')
      .limit(1)
      .offset(RUNS_AT_ONCE - 1)
      .executeTakeFirst();
    yield sql<SqlBool>`(ordinal >= ${last?.ordinal ?? Number.MIN_SAFE_INTEGER} and ordinal < ${before})`;
    if (!last) return;
    before = last.ordinal;
  }
}
