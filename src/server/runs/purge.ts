// A deleted run's records may come to gigabytes, so they are removed after the run is marked, a slice at a time.
import { deleteInSlices, releaseFreeSpace } from '../db/free-space.ts';
import { isPostgres } from '../db/open.ts';
import type { Db } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

const TABLES_OF_A_RUN = [
  'log_chunks',
  'episodes',
  'episode_blocks',
  'rollout_groups',
  'generation_totals',
  'alerts',
  'metric_points',
  'series_buckets',
  'samples',
  'stream_positions',
] as const;

/** Removes the records of runs that `deleteRun` has marked, and gives their space back. */
export async function purgeRuns({ db, home }: Services, runIds: string[]): Promise<void> {
  for (const id of runIds) await removeRecords(db, id);
  await releaseFreeSpace(db, home.database);
}

/** Does the same for every deleted run that still has records: those of retention, and any that a stop cut short. */
export async function purgeDeletedRuns({ db, home }: Services): Promise<void> {
  const runs = await db
    .selectFrom('runs')
    .select('id')
    .where('deleted_at', 'is not', null)
    .where(({ or, exists, selectFrom }) =>
      or(TABLES_OF_A_RUN.map((table) => exists(selectFrom(table).select('run_id').whereRef('run_id', '=', 'runs.id')))),
    )
    .execute();
  for (const { id } of runs) await removeRecords(db, id);
  await releaseFreeSpace(db, home.database);
}

async function removeRecords(db: Db, runId: string): Promise<void> {
  for (const table of TABLES_OF_A_RUN) {
    // PostgreSQL serves other requests meanwhile.
    if (isPostgres(db)) await db.deleteFrom(table).where('run_id', '=', runId).execute();
    else await deleteInSlices(db, table, runId);
  }
}
