import type { RunDetail } from '../../contract/api/runs.ts';
import type { Db, RunRow } from '../db/tables.ts';

const LATEST_EPISODES = 4096;

export interface Group {
  /** Null unless the run is a mix. */
  environment: string | null;
  low: number | null;
  high: number | null;
}

/** A group is at least two scored rollouts that were played to learn from. */
export async function latestGroups(db: Db, { id, scored, faulted, abandoned }: RunRow): Promise<Group[]> {
  if (scored < 2) return [];
  return db
    .selectFrom('episodes')
    .select(({ fn }) => ['environment', fn.min('reward').as('low'), fn.max('reward').as('high')])
    .where('run_id', '=', id)
    .where('seq', '>', scored + faulted + abandoned - LATEST_EPISODES)
    .where('status', '=', 'scored')
    .where('validation', '=', 0)
    .where('group_id', 'is not', null)
    .groupBy(['group_id', 'environment'])
    .having(({ fn }) => fn.countAll(), '>', 1)
    .execute();
}

export function groupsView(groups: Group[]): RunDetail['groups'] {
  const flat = groups.filter(({ low, high }) => low === high).length;
  return groups.length > 0
    ? { count: groups.length, without_variance: flat, share_without_variance: flat / groups.length }
    : null;
}
