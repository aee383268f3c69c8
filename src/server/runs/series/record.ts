// Keeps the series' buckets up to date, in the transaction that stores what they sum up.
import { sql } from 'kysely';
import type { SeriesId } from '../../../contract/api/browsing.ts';
import type { EpisodeRecord } from '../../../contract/episode.ts';
import type { Db, Tables, Tally } from '../../db/tables.ts';
import { listSeries } from './read.ts';
import { combine, tallyOf, WIDTHS } from './tally.ts';

const ROWS_PER_INSERT = 250;

type BucketRow = Tables['series_buckets'];
type Point = Pick<Tables['metric_points'], 'metric' | 'step' | 'value'>;

interface Entry extends SeriesId {
  /** Entries share a bucket if their positions, divided by its width, round down alike. */
  position: number;
  tally: Tally;
}

/** A metric's steps may be fractions, far apart or out of order, so its points are bucketed in order of arrival. */
export async function recordMetrics(tx: Db, runId: string, points: Point[]): Promise<void> {
  if (points.length === 0) return;
  const stored = (await listSeries(tx, runId)).filter(({ kind }) => kind === 'metric');
  const lengths = new Map(stored.map(({ name, count, gaps }) => [name, count + gaps]));
  const entries = points.map(({ metric: name, step, value }): Entry => {
    const position = lengths.get(name) ?? 0;
    lengths.set(name, position + 1);
    return { kind: 'metric', name, position, tally: tallyOf(step, value) };
  });
  // Single points are read from their own table.
  await addEntries(tx, runId, entries, WIDTHS.slice(1));
}

/** Rewards are bucketed by step, so that a step's mean is over exactly that step's episodes. */
export async function recordRewards(
  tx: Db,
  runId: string,
  episodes: (EpisodeRecord & { seq: number })[],
): Promise<void> {
  const entries = episodes.flatMap(({ status, seq, train_step, validation, reward }): Entry[] => {
    if (status === 'abandoned') return [];
    const at = (name: string, step: number): Entry => ({
      kind: 'reward',
      name,
      position: step,
      tally: tallyOf(step, reward),
    });
    const byStep = train_step === undefined ? [] : [at(validation ? 'validation' : 'step', train_step)];
    return [at('episode', seq), ...byStep];
  });
  await addEntries(tx, runId, entries, WIDTHS);
}

async function addEntries(tx: Db, run_id: string, entries: Entry[], widths: number[]): Promise<void> {
  const buckets = new Map<string, BucketRow>();
  for (const { kind, name, position, tally } of entries) {
    for (const width of widths) {
      const bucket = Math.floor(position / width);
      const key = `${width} ${bucket} ${kind} ${name}`;
      const row = buckets.get(key);
      if (row) Object.assign(row, combine(row, tally));
      else buckets.set(key, { run_id, width, kind, name, bucket, ...tally });
    }
  }
  const rows = [...buckets.values()];
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await tx
      .insertInto('series_buckets')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .onConflict((conflict) =>
        conflict.columns(['run_id', 'width', 'kind', 'name', 'bucket']).doUpdateSet({
          ...{ counted: summed('counted'), gaps: summed('gaps'), total: summed('total') },
          ...{ first_step: extreme('first_step', '<'), last_step: extreme('last_step', '>') },
          ...{ low: extreme('low', '<'), high: extreme('high', '>') },
        }),
      )
      .execute();
  }
}

function summed(column: keyof Tally) {
  return sql.raw<number>(`series_buckets.${column} + excluded.${column}`);
}

/** The two databases have no `least` or `greatest` in common. */
function extreme(column: keyof Tally, beats: '<' | '>') {
  const [stored, added] = [`series_buckets.${column}`, `excluded.${column}`];
  return sql.raw<number>(`case when ${stored} is null or ${added} ${beats} ${stored} then ${added} else ${stored} end`);
}
