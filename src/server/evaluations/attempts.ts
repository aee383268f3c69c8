import type { Db } from '../db/tables.ts';

const PAGE = 20_000;

export type AttemptRow = Awaited<ReturnType<typeof page>>[number];

/** The attempts that count, each as its latest record. An attempt has several if a later run went on with it. */
export async function countedAttempts(db: Db, runId: string, samples: number): Promise<AttemptRow[]> {
  const latest = new Map<number, AttemptRow>();
  for (let after = 0, isWhole = false; !isWhole; ) {
    const rows = await page(db, runId, samples, after);
    for (const row of rows) {
      const key = row.task_index * samples + (row.attempt ?? 0);
      if (latest.get(key)?.status !== 'scored') latest.set(key, row);
    }
    [after, isWhole] = [rows.at(-1)?.seq ?? 0, rows.length < PAGE];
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

function page(db: Db, runId: string, samples: number, after: number) {
  return db
    .selectFrom('episodes')
    .select(['seq', 'task_index', 'task_id', 'attempt', 'status', 'finished', 'fault', 'reward'])
    .where('run_id', '=', runId)
    .where('seq', '>', after)
    .where('attempt', '<=', samples)
    .orderBy('seq')
    .limit(PAGE)
    .execute();
}
