// Reading back what was ingested for a run, a page at a time.

import type { MetricValue } from '../../contract/api/ingest.ts';
import type * as api from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { versionsOf } from '../registry/artifacts.ts';
import { parseEpisode } from './episodes.ts';

const LOG_PAGE_CHUNKS = 50;
const TAIL_STRIDE = 1000;

export async function readLog(
  db: Db,
  runId: string,
  { after, tail }: api.LogQuery,
): Promise<Pick<api.LogPage, 'text' | 'next' | 'more'>> {
  const start = tail ? await startOfTail(db, runId, tail) : { after, skipLines: 0 };
  const chunks = await db
    .selectFrom('log_chunks')
    .select(['seq', 'content'])
    .where('run_id', '=', runId)
    .where('seq', '>', start.after)
    .orderBy('seq')
    .limit(LOG_PAGE_CHUNKS)
    .execute();
  const text = chunks.map(({ content }) => content).join('');
  let offset = 0;
  for (let line = 0; line < start.skipLines; line++) offset = text.indexOf('\n', offset) + 1;
  return { text: text.slice(offset), next: chunks.at(-1)?.seq ?? start.after, more: chunks.length === LOG_PAGE_CHUNKS };
}

/** Rollouts show an environment's tasks, so they need access to it. What may quote an answer is its owner's alone. */
export async function readEpisodes(
  db: Db,
  user: UserRow,
  run: RunRow,
  { after, before, newest_first, limit, min_reward, max_reward, min_step, max_step, ...filters }: api.EpisodeQuery,
): Promise<api.StoredEpisode[]> {
  const environments = servedEnvironments(specOf(run));
  const [first] = environments;
  if (!first) return [];
  for (const environment of environments) {
    if (
      run.owner !== user.name &&
      (await versionsOf(db, user.name, { ...environment, kind: 'environment' })).length === 0
    ) {
      throw new TrainplaneError(
        'forbidden',
        `These episodes show tasks of ${environment.owner}'s environment. Ask them to share it.`,
      );
    }
  }
  let query = db.selectFrom('episodes').select(['seq', 'record']).where('run_id', '=', run.id).where('seq', '>', after);
  const { group, undecided, unreadable, ...equal } = filters;
  query = query.where((row) => row.and({ ...equal, group_id: group }));
  if (undecided !== undefined) query = query.where('undecided', '=', undecided ? 1 : 0);
  if (unreadable !== undefined) query = query.where('unreadable', '=', unreadable ? 1 : 0);
  if (min_reward !== undefined) query = query.where('reward', '>=', min_reward);
  if (max_reward !== undefined) query = query.where('reward', '<=', max_reward);
  if (min_step !== undefined || max_step !== undefined) {
    // Asked for directly, SQLite would walk the whole run in order and leave the index by step unused.
    const inRange = db
      .selectFrom('episodes')
      .select('seq')
      .where('run_id', '=', run.id)
      .where('train_step', '>=', min_step ?? Number.MIN_SAFE_INTEGER)
      .where('train_step', '<=', max_step ?? Number.MAX_SAFE_INTEGER);
    query = query.where('seq', 'in', inRange);
  }
  if (before !== undefined) query = query.where('seq', '<', before);
  query = query.orderBy('seq', newest_first ? 'desc' : 'asc');
  return (await query.limit(limit).execute()).map(({ seq, record }) => {
    const stored = parseEpisode(record);
    // Only a release that gave a run one environment stored episodes without their own.
    const episode = { ...stored, environment: stored.environment ?? formatReference(first), seq };
    if (environments.every(({ owner }) => owner === user.name)) return episode;
    return {
      ...episode,
      state: undefined,
      details: undefined,
      fault: episode.fault && { ...episode.fault, detail: undefined },
    };
  });
}

export async function readMetrics(
  db: Db,
  runId: string,
  { after, limit, key }: api.MetricQuery,
): Promise<api.MetricPoint[]> {
  let query = db.selectFrom('metric_points').selectAll().where('run_id', '=', runId).where('seq', '>', after);
  if (key) query = query.where('metric', '=', key);
  return (await query.orderBy('seq').limit(limit).execute()).map(({ seq, metric, step, value, non_finite, at }) => ({
    seq,
    key: metric,
    step,
    value: value ?? (non_finite as MetricValue),
    time: at,
  }));
}

async function startOfTail(db: Db, runId: string, lines: number): Promise<{ after: number; skipLines: number }> {
  let counted = 0;
  for (let before = Number.MAX_SAFE_INTEGER; before > 1; ) {
    const chunks = await db
      .selectFrom('log_chunks')
      .select(['seq', 'line_count'])
      .where('run_id', '=', runId)
      .where('seq', '<', before)
      .orderBy('seq', 'desc')
      .limit(TAIL_STRIDE)
      .execute();
    for (const { seq, line_count } of chunks) {
      counted += line_count;
      if (counted > lines) return { after: seq - 1, skipLines: counted - lines };
    }
    before = chunks.at(-1)?.seq ?? 0;
  }
  return { after: 0, skipLines: 0 };
}
