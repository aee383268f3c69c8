import { readPages } from '../../client/pages.ts';
import type { PageQuery } from '../../contract/api/runs.ts';
import type { Db } from '../db/tables.ts';

const PAGE = 20_000;

export type AttemptRow = Awaited<ReturnType<typeof page>>[number];

/** The attempts that count, each as its latest record. An attempt has several if a later run went on with it. */
export async function countedAttempts(db: Db, runId: string, samples: number): Promise<AttemptRow[]> {
  const latest = new Map<number, AttemptRow>();
  for await (const row of readPages((query) => page(db, runId, samples, query), PAGE)) {
    const key = row.task_index * samples + (row.attempt ?? 0);
    if (latest.get(key)?.status !== 'scored') latest.set(key, row);
  }
  return [...latest.values()];
}

/** The scored attempts' rewards, by task index. */
export function rewardsByTask(attempts: AttemptRow[]): Map<number, number[]> {
  const rewards = new Map<number, number[]>();
  for (const { task_index: index, reward } of attempts) {
    if (reward !== null) rewards.get(index)?.push(reward) ?? rewards.set(index, [reward]);
  }
  return new Map([...rewards].sort(([a], [b]) => a - b));
}

function page(db: Db, runId: string, samples: number, { after, limit }: PageQuery) {
  return db
    .selectFrom('episodes')
    .select(['seq', 'task_index', 'task_id', 'attempt', 'status', 'finished', 'fault', 'reward'])
    .select(['verifier_revision', 'undecided', 'unreadable', 'cut_off', 'prompt_tokens', 'completion_tokens'])
    .where('run_id', '=', runId)
    .where('seq', '>', after)
    .where('attempt', '<=', samples)
    .orderBy('seq')
    .limit(limit)
    .execute();
}
