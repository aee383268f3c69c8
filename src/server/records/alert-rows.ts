import type { AlertRecord } from '../../contract/api/alerts.ts';
import { insertRows } from '../db/insert-rows.ts';
import { now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import { storableText } from '../db/text.ts';
import { lastSeq } from './numbered-rows.ts';
import { announceAlerts } from './outbox.ts';

/** How many alerts of one code and subject a run keeps, and how many of them go to webhooks. */
const REPEATS = { kept: 10, announced: 3 };
/** Those with no subject may each be about another environment or rank. */
const WITHOUT_SUBJECT = { kept: 100, announced: 32 };

/** Alerts are numbered, so the caller holds the run's lock. */
export async function raiseAlert(tx: Db, run_id: string, alert: AlertRecord): Promise<void> {
  const [code, message] = [storableText(alert.code), storableText(alert.message)];
  const subject = alert.subject === undefined ? null : storableText(alert.subject);
  const { kept, announced } = subject === null ? WITHOUT_SUBJECT : REPEATS;
  const period = { raised_at: alert.at ?? now(), first_step: alert.step ?? null, ended_at: null, last_step: null };
  const earlier = await tx
    .selectFrom('alerts')
    .select('seq')
    .where((row) => row.and({ run_id, code }))
    .where('subject', subject === null ? 'is' : '=', subject)
    .orderBy('seq', 'desc')
    .limit(kept)
    .execute();
  const [latest] = earlier;
  if (latest && earlier.length === kept) {
    // The last row is reused, so that it always shows the present state.
    const note = `This alert was raised over ${kept} times, and only the log has them all.`;
    await tx
      .updateTable('alerts')
      .set({ message: `${message} ${note}`, ...period })
      .where((row) => row.and({ run_id, seq: latest.seq }))
      .execute();
    return;
  }
  const seq = (await lastSeq(tx, 'alerts', run_id)) + 1;
  await insertRows(tx, 'alerts', [{ run_id, seq, code, message, subject, ...period }]);
  if (earlier.length < announced) await announceAlerts(tx, run_id, [seq]);
}

/** An ending changes its alert's row. A row of its own would be announced to webhooks as a new alert. */
export async function endAlert(tx: Db, run_id: string, ending: Omit<AlertRecord, 'message'>): Promise<void> {
  const { code, subject, step = null, at = now() } = ending;
  if (subject === undefined) return;
  await tx
    .updateTable('alerts')
    .set({ ended_at: at, last_step: step })
    .where((row) => row.and({ run_id, code: storableText(code), subject: storableText(subject) }))
    .where('ended_at', 'is', null)
    .execute();
}
