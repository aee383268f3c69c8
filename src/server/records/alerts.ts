// A run's alerts, each with the time in which it applied.
import { sql } from 'kysely';
import { endsFlatReward, flatRewardIn } from '../../contract/alert-text.ts';
import type { RunAlert } from '../../contract/api/alerts.ts';
import type { Db } from '../db/tables.ts';

/** No more than the streak that raises an alert about a flat reward, so that none of them came before that streak. */
const LATEST_EPISODES = 128;

export async function readAlerts(db: Db, runId: string): Promise<RunAlert[]> {
  const rows = await db.selectFrom('alerts').selectAll().where('run_id', '=', runId).orderBy('seq').execute();
  const alerts: RunAlert[] = [];
  let latest: Awaited<ReturnType<typeof latestEpisodes>> | undefined;
  for (const { code, message, subject, raised_at, ended_at, first_step, last_step } of rows) {
    const alert: RunAlert = {
      code,
      message,
      raised_at: raised_at ?? undefined,
      over: subject === null ? undefined : ended_at !== null,
      ended_at: ended_at ?? undefined,
      first_step: first_step ?? undefined,
      last_step: last_step ?? undefined,
    };
    alerts.push(alert);
    // A runner of release 0.2.0 never says that an alert is over, so the run's episodes have to show it.
    if (subject !== null) continue;
    const flat = flatRewardIn(alert);
    if (flat !== undefined) Object.assign(alert, await endOfFlatReward(db, runId, alert, flat));
    if (code === 'undecided' || (code === 'fault_rate' && message.includes(' episodes faulted'))) {
      latest ??= await latestEpisodes(db, runId);
      const shows = latest.some(({ undecided, fault }) => (code === 'undecided' ? undecided : fault));
      if (latest.length === LATEST_EPISODES && !shows) alert.over = true;
    }
  }
  return alerts;
}

function latestEpisodes(db: Db, runId: string) {
  return db
    .selectFrom('episodes')
    .select(['undecided', 'fault'])
    .where('run_id', '=', runId)
    .where('status', '!=', 'abandoned')
    .orderBy('seq', 'desc')
    .limit(LATEST_EPISODES)
    .execute();
}

async function endOfFlatReward(db: Db, runId: string, alert: RunAlert, flat: number): Promise<Partial<RunAlert>> {
  const scored = db
    .selectFrom('episodes')
    .select(['seq', 'reward', 'train_step'])
    .where((row) => row.and({ run_id: runId, status: 'scored', validation: 0 }));
  const latest = await scored.orderBy('seq', 'desc').limit(LATEST_EPISODES).execute();
  if (!latest.some(({ reward }) => endsFlatReward(alert.code, flat, Number(reward)))) return {};
  // Only a streak that began with the run can be found again without reading all of it.
  if (!alert.message.startsWith('All ')) return { over: true };
  const inOrder = scored.orderBy('seq').limit(1);
  const first = await inOrder.executeTakeFirst();
  // Adding 0 keeps the database from sorting all that the index by reward gives.
  const other = await inOrder.where(sql<boolean>`reward + 0 != ${flat}`).executeTakeFirst();
  const last = await scored
    .where('seq', '<', other?.seq ?? 0)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return { over: true, first_step: first?.train_step ?? undefined, last_step: last?.train_step ?? undefined };
}
