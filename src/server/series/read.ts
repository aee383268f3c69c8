import type { AliasableExpression } from 'kysely';
import type { Bucket, SeriesId, SeriesQuery, SeriesSummary } from '../../contract/api/browsing.ts';
import { parseRewardSeriesName } from '../../contract/reward-series.ts';
import type { Db, RunRow, Tally } from '../db/tables.ts';
import { downsample, hasRowsOfItsOwn, tallyOf, WIDEST, WIDTHS, widthsOf } from './tally.ts';

/** Widths go up by eight, so the finest that fits still has about a row for each point asked for. */
const ROWS_PER_POINT = 8;
const SPARKLINE_POINTS = 40;
/** Single rewards are mostly 0 or 1, and show no trend. */
const EPISODES_PER_SPARK = 8;

export function listSeries(db: Db, runId: string, kinds: SeriesId['kind'][]): Promise<SeriesSummary[]> {
  return db
    .selectFrom('series_buckets')
    .select(({ fn }) => [
      ...(['kind', 'name'] as const),
      fn.min('first_step').as('from'),
      fn.max('last_step').as('to'),
      fn.sum<number>('counted').as('count'),
      fn.sum<number>('gaps').as('gaps'),
    ])
    .where((row) => row.and({ run_id: runId, width: WIDEST }))
    .where('kind', 'in', kinds)
    .groupBy(['kind', 'name'])
    .orderBy('kind')
    .orderBy('name')
    .execute();
}

export async function readSeries(db: Db, runId: string, query: SeriesQuery): Promise<Bucket[]> {
  const most = query.points * ROWS_PER_POINT;
  for (const width of (hasRowsOfItsOwn(query) ? WIDTHS : widthsOf(query)).slice(0, -1)) {
    const tallies = await talliesAt(db, runId, query, width, most);
    if (tallies) return downsample(tallies, query.points);
  }
  return downsample(await bucketsAt(db, runId, query, WIDEST).selectAll().execute(), query.points);
}

/** An evaluation's episodes come in no order that means anything, so it has none. */
export async function sparklineOf(db: Db, { id, operation, scored }: RunRow): Promise<(number | null)[]> {
  if (operation === 'eval' || scored === 0) return [];
  const read = (name: string, points: number) => readSeries(db, id, { kind: 'reward', name, points });
  const byStep = await read('step', SPARKLINE_POINTS);
  const points = Math.min(SPARKLINE_POINTS, Math.ceil(scored / EPISODES_PER_SPARK));
  return (byStep.length > 1 ? byStep : await read('episode', points)).map(({ mean }) => mean);
}

/** Undefined if there are more than `most`. That is asked first, since skipping rows is far cheaper than reading them. */
async function talliesAt(
  db: Db,
  runId: string,
  query: SeriesQuery,
  width: number,
  most: number,
): Promise<Tally[] | undefined> {
  if (width === 1 && hasRowsOfItsOwn(query)) {
    const entries = query.kind === 'metric' ? pointsOf(db, runId, query) : rewardsOf(db, runId, query);
    const rows = db.selectFrom(entries.as('entries'));
    if (await rows.select('step').limit(1).offset(most).executeTakeFirst()) return undefined;
    return (await rows.select(['step', 'value']).execute()).map(({ step, value }) => tallyOf(step, value));
  }
  const buckets = bucketsAt(db, runId, query, width);
  if (await buckets.select('bucket').limit(1).offset(most).executeTakeFirst()) return undefined;
  return buckets.select(['first_step', 'last_step', 'counted', 'gaps', 'total', 'low', 'high']).execute();
}

type Entries = AliasableExpression<{ step: number; value: number | null }>;

function pointsOf(db: Db, run_id: string, { name, from, to }: SeriesQuery): Entries {
  let points = db.selectFrom('metric_points').where((row) => row.and({ run_id, metric: name }));
  if (from !== undefined) points = points.where('step', '>=', from);
  if (to !== undefined) points = points.where('step', '<=', to);
  return points.select(['step', 'value']);
}

function rewardsOf(db: Db, runId: string, { name, from, to }: SeriesQuery): Entries {
  const { environment } = parseRewardSeriesName(name);
  const withinRange = (seq: number) => Math.max(0, Math.min(seq, Number.MAX_SAFE_INTEGER));
  let episodes = db
    .selectFrom('episodes')
    .where((row) => row.and({ run_id: runId, validation: 0 }))
    .where('status', 'in', ['scored', 'faulted']);
  if (environment !== undefined) episodes = episodes.where('environment', '=', environment);
  if (from !== undefined) episodes = episodes.where('seq', '>=', withinRange(Math.ceil(from)));
  if (to !== undefined) episodes = episodes.where('seq', '<=', withinRange(Math.floor(to)));
  return episodes.select(['seq as step', 'reward as value']);
}

function bucketsAt(db: Db, run_id: string, { kind, name, from, to }: SeriesQuery, width: number) {
  let buckets = db.selectFrom('series_buckets').where((row) => row.and({ run_id, width, kind, name }));
  if (from !== undefined) buckets = buckets.where('last_step', '>=', from);
  if (to !== undefined) buckets = buckets.where('first_step', '<=', to);
  return buckets;
}
