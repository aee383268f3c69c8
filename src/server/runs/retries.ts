// A run that was lost is linked to the run that tries again. admission/retry.ts queues that run.

import type { ExitRecord } from '../../contract/api/ingest.ts';
import { RESUME_ADVICE } from '../../executors/executor.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { visibleRuns } from '../registry/shares.ts';

/** What changes in the row of a run that ends with this record and reason, if a retry was asked for. */
export function retryAfter(run: RunRow, record: ExitRecord, reason: string | null): Partial<RunRow> {
  if (!record.cause || record.state === 'succeeded' || run.stop_requested_at || run.retries === 0) return {};
  if (run.retry_number >= run.retries) return { reason: `${reason} No retry is left of --retries ${run.retries}.` };
  return { retry_pending: 1, reason: reason?.replace(RESUME_ADVICE, '').trim() };
}

/** Ends the wait for a retry. False, with nothing changed, if another server or a stop came first. */
export async function settleRetry(
  db: Db,
  run: RunRow,
  outcome: { retriedBy: string } | { why: string },
): Promise<boolean> {
  const changes = 'why' in outcome ? { reason: `${run.reason} ${outcome.why}` } : { retried_by: outcome.retriedBy };
  const { numUpdatedRows } = await db
    .updateTable('runs')
    .set({ ...changes, retry_pending: 0 })
    .where('id', '=', run.id)
    .where('retry_pending', '=', 1)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** The id of the run's retry, if it has one that the user may see. */
export async function visibleRetryOf(db: Db, user: UserRow, { retried_by: id }: RunRow): Promise<string | null> {
  return id && (await visibleRuns(db, user).where('id', '=', id).executeTakeFirst()) ? id : null;
}

/** The run that stands for this one now: its last retry, or itself. */
export async function latestTryOf(db: Db, id: string): Promise<RunRow> {
  const run = await db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  return run.retried_by ? latestTryOf(db, run.retried_by) : run;
}
