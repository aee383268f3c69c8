// A run is measured once, after it has ended, so that no sum has to walk folders.
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { runLayout } from '../../contract/run-layout.ts';
import { FINAL_STATES } from '../../contract/run-state.ts';
import { bytesOfFile, bytesOfTree } from '../../files/tree-bytes.ts';
import { packagePath } from '../archives/paths.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

const RUNS_AT_ONCE = 50;
/** About what a row and its index entries take, apart from its content. */
const ROW_BYTES = 100;
const CONTENT_COLUMNS = {
  log_chunks: 'content',
  episodes: 'record',
  episode_blocks: 'content',
  samples: 'sample',
  metric_points: 'metric',
  series_buckets: 'name',
};

const underWay = new Map<string | undefined, Promise<void>>();

/** The runs that are live, or have ended and are not measured yet. */
export function unmeasuredRuns(db: Db) {
  return withRunSizes(db).selectFrom('runs').where('output_bytes', 'is', null).where('deleted_at', 'is', null);
}

export async function countUnmeasured(db: Db, owner?: string): Promise<number> {
  const { count } = await toMeasure(db, owner)
    .select((row) => row.fn.countAll().as('count'))
    .executeTakeFirstOrThrow();
  return Number(count);
}

/** Measures one owner's ended runs, or everyone's. Callers that come at once share the work. */
export function measureRuns(services: Services, owner?: string): Promise<void> {
  const work = underWay.get(owner) ?? measureAll(services, owner).finally(() => underWay.delete(owner));
  underWay.set(owner, work);
  return work;
}

export async function measureRun({ db, home, storageRoot }: Services, run: Pick<RunRow, 'id' | 'submitter' | 'spec'>) {
  const { out, logs } = runLayout(storageRoot, run.id);
  const spec = specOrProblem(run);
  const package_digest = typeof spec === 'string' ? '' : spec.package_digest;
  return {
    output_bytes: (await bytesOfTree(out)) + (await bytesOfTree(logs)),
    record_bytes: await recordBytesOf(db, run.id),
    package_digest,
    package_bytes: await bytesOfFile(packagePath(home, run.submitter, package_digest)),
  };
}

async function measureAll(services: Services, owner: string | undefined): Promise<void> {
  for (;;) {
    const runs = await toMeasure(services.db, owner)
      .select(['id', 'submitter', 'spec'])
      .orderBy('ordinal', 'desc')
      .limit(RUNS_AT_ONCE)
      .execute();
    if (runs.length === 0) return;
    const measured = new Map<string, Awaited<ReturnType<typeof measureRun>>>();
    for (const run of runs) measured.set(run.id, await measureRun(services, run));
    await services.db.transaction().execute(async (tx) => {
      for (const [id, sizes] of measured)
        await withRunSizes(tx)
          .updateTable('runs')
          .set(sizes)
          .where('id', '=', id)
          .where('deleted_at', 'is', null)
          .execute();
    });
    await setImmediate();
  }
}

function toMeasure(db: Db, owner: string | undefined) {
  // Written as an expression, so that SQLite does not prefer the index of all runs by state, or that by owner.
  const ended = unmeasuredRuns(db).where(sql<string>`state || ''`, 'in', FINAL_STATES);
  return owner === undefined ? ended : ended.where(sql<string>`owner || ''`, '=', owner);
}

async function recordBytesOf(db: Db, runId: string): Promise<number> {
  const sums = Object.entries(CONTENT_COLUMNS).map(
    ([table, column]) => sql`(select coalesce(sum(octet_length(${sql.ref(column)}) + ${sql.lit(ROW_BYTES)}), 0)
      from ${sql.table(table)} where run_id = ${runId})`,
  );
  const { rows } = await sql<{ bytes: number }>`select ${sql.join(sums, sql` + `)} as bytes`.execute(db);
  return Number(rows[0]?.bytes);
}
