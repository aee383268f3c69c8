import type { RunDetail } from '../../contract/api/runs.ts';
import type { Db, RunRow } from '../db/tables.ts';

const LATEST_EPISODES = 4096;

/** A group is at least two scored rollouts. */
export async function groupsOf(db: Db, { id, scored, faulted, abandoned }: RunRow): Promise<RunDetail['groups']> {
  if (scored < 2) return null;
  const groups = await db
    .selectFrom('episodes')
    .select(({ fn }) => [fn.min('reward').as('low'), fn.max('reward').as('high')])
    .where('run_id', '=', id)
    .where('seq', '>', scored + faulted + abandoned - LATEST_EPISODES)
    .where('status', '=', 'scored')
    .where('group_id', 'is not', null)
    .groupBy('group_id')
    .having(({ fn }) => fn.countAll(), '>', 1)
    .execute();
  const flat = groups.filter(({ low, high }) => low === high).length;
  return groups.length > 0
    ? { count: groups.length, without_variance: flat, share_without_variance: flat / groups.length }
    : null;
}
