// A runner of release 0.2.0 never says that an alert is over, so the run's episodes have to show it.
import { sql } from 'kysely';
import { endsFlatReward, flatRewardIn, solvedAbove } from '../../contract/alert-text.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import { now } from '../db/ordering.ts';
import type { AlertRow, Db } from '../db/tables.ts';

/** No more than the streak that raises an alert about a flat reward, so that none of them came before that streak. */
const LATEST_EPISODES = 128;

type Steps = Pick<AlertRow, 'first_step' | 'last_step'>;

/** An end is stored once it is found, so that later episodes cannot undo it, and it is not looked for again. */
export async function withInferredEnd(db: Db, alert: AlertRow): Promise<AlertRow> {
  const steps = await endOf(db, alert);
  if (!steps) return alert;
  const end = { ...steps, ended_at: now() };
  await db
    .updateTable('alerts')
    .set(end)
    .where((row) => row.and({ run_id: alert.run_id, seq: alert.seq, message: alert.message }))
    .execute()
    // A run must stay readable on a full disk. The next read finds the end again.
    .catch((error) => {
      if (!isDiskFull(error)) throw error;
    });
  return { ...alert, ...end };
}

async function endOf(db: Db, alert: AlertRow): Promise<Steps | undefined> {
  const { code, message } = alert;
  const flat = flatRewardIn({ code, message });
  if (flat !== undefined && message.startsWith('All ')) return endOfFirstStreak(db, alert, flat);
  if (flat !== undefined) {
    const latest = await latestEpisodes(db, alert).where('status', '=', 'scored').where('validation', '=', 0).execute();
    return latest.some(({ reward }) => endsFlatReward({ code, message }, flat, Number(reward))) ? {} : undefined;
  }
  if (code !== 'undecided' && !(code === 'fault_rate' && message.includes(' episodes faulted'))) return undefined;
  const latest = await latestEpisodes(db, alert).where('status', '!=', 'abandoned').execute();
  const shows = latest.some(({ undecided, fault }) => (code === 'undecided' ? undecided : fault));
  return latest.length === LATEST_EPISODES && !shows ? {} : undefined;
}

/** In a mix, a message begins with its environment, and only that one's episodes count. */
function latestEpisodes(db: Db, { run_id, message }: AlertRow) {
  const [, environment] = /^(\S+@\S+): /.exec(message) ?? [];
  return db
    .selectFrom('episodes')
    .select(['reward', 'undecided', 'fault'])
    .where((row) => row.and({ run_id, ...(environment && { environment }) }))
    .orderBy('seq', 'desc')
    .limit(LATEST_EPISODES);
}

/** This streak began with the run, so any episode at all can end it, and its steps can be found. */
async function endOfFirstStreak(db: Db, { run_id, code, message }: AlertRow, flat: number): Promise<Steps | undefined> {
  const training = db
    .selectFrom('episodes')
    .select(['seq', 'train_step'])
    .where((row) => row.and({ run_id, validation: 0 }))
    .limit(1);
  const solved = solvedAbove({ code, message }, flat);
  // The index by reward answers these without reading the streak.
  const hasReward = (side: '<' | '>', bound: number) =>
    training.where('reward', side, bound).orderBy('reward').executeTakeFirst();
  if (!(await hasReward('>', solved ?? flat)) && (solved !== undefined || !(await hasReward('<', flat))))
    return undefined;

  const scored = training.where('status', '=', 'scored');
  const first = await scored.orderBy('seq').executeTakeFirst();
  // Adding 0 keeps the database from sorting all that the index by reward gives.
  const ends = solved === undefined ? sql<boolean>`reward + 0 != ${flat}` : sql<boolean>`reward + 0 > ${solved}`;
  const ending = await scored.where(ends).orderBy('seq').executeTakeFirst();
  const last = await scored
    .where('seq', '<', ending?.seq ?? 0)
    .orderBy('seq', 'desc')
    .executeTakeFirst();
  return { first_step: first?.train_step ?? null, last_step: last?.train_step ?? null };
}
