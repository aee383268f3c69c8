import { type SelectQueryBuilder, sql } from 'kysely';
import type { EpisodeQuery } from '../../contract/api/runs.ts';
import type { Db, Tables } from '../db/tables.ts';

/** With more matches than this in a range of rewards, a walk through the run fills a page sooner than sorting them. */
const FEW_MATCHES = 10_000;

type Episodes = SelectQueryBuilder<Tables, 'episodes', object>;

/** The query for one page of a run's episodes, with no columns chosen yet. `filters.environment` is a whole reference. */
export async function episodePage(db: Db, runId: string, filters: EpisodeQuery): Promise<Episodes> {
  const { after, before, status, fault, task_id, task_index, train_step, group } = filters;
  const ofRun: Episodes = db.selectFrom('episodes').where('run_id', '=', runId);
  let query = ofRun.where('seq', '>', after);
  if (before !== undefined) query = query.where('seq', '<', before);
  query = query.where((row) => row.and({ status, fault, task_id, task_index, train_step, group_id: group }));
  if (filters.environment !== undefined) query = query.where('environment', '=', filters.environment);
  // This is the expression that the index has.
  if (task_id !== undefined) query = query.where(sql<boolean>`substr(task_id, 1, 200) = substr(${task_id}, 1, 200)`);
  for (const flag of ['undecided', 'unreadable', 'validation', 'cut_off'] as const) {
    if (filters[flag] !== undefined) query = query.where(flag, '=', filters[flag] ? 1 : 0);
  }
  query = await withRewards(withSteps(query, ofRun, filters), ofRun, filters);
  return query.orderBy('seq', filters.newest_first ? 'desc' : 'asc').limit(filters.limit);
}

function withSteps(query: Episodes, ofRun: Episodes, { min_step, max_step }: EpisodeQuery): Episodes {
  if (min_step === undefined && max_step === undefined) return query;
  // Asked for directly, SQLite would walk the whole run in order and leave the index by step unused.
  const inRange = ofRun
    .select('seq')
    .where('train_step', '>=', min_step ?? Number.MIN_SAFE_INTEGER)
    .where('train_step', '<=', max_step ?? Number.MAX_SAFE_INTEGER);
  return query.where('seq', 'in', inRange);
}

async function withRewards(query: Episodes, ofRun: Episodes, filters: EpisodeQuery): Promise<Episodes> {
  if (filters.min_reward === undefined && filters.max_reward === undefined) return query;
  const { min_reward: low = -Number.MAX_VALUE, max_reward: high = Number.MAX_VALUE } = filters;
  // The index has the episodes of one reward in order, and those of a range it has not.
  if (low === high) return query.where('reward', '=', low);
  const inRange = ofRun.select('seq').where('reward', '>=', low).where('reward', '<=', high);
  const areMany = await inRange.limit(1).offset(FEW_MATCHES).executeTakeFirst();
  // Adding 0 keeps the database from using the index.
  return areMany ? query.where(sql<boolean>`reward + 0 between ${low} and ${high}`) : query.where('seq', 'in', inRange);
}
