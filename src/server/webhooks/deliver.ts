import { TrainplaneError } from '../../contract/errors.ts';
import { requireUser } from '../accounts/users.ts';
import { now } from '../db/ordering.ts';
import type { DeliveryRow, WebhookRow } from '../db/webhook-tables.ts';
import { NOTHING_SCORED } from '../records/outbox.ts';
import { describeRun } from '../runs/view.ts';
import type { Services } from '../services/services.ts';
import { type Message, messageFor } from './message.ts';
import { SEND_TIMEOUT_MS, send } from './send.ts';

/** The pause after each failed attempt. They come to a little over a day. */
export const RETRY_PAUSES_S = [2, 10, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 43_200];
/** If the server that claimed a message dies, the message is due again after this long. */
const CLAIM_MS = 2 * SEND_TIMEOUT_MS;

/** Sends a message that is due, unless another replica has claimed it. False if the attempt failed. */
export async function deliver(services: Services, delivery: DeliveryRow): Promise<boolean> {
  const { db } = services;
  const { id, attempts, webhook_id } = delivery;
  const dueIn = (ms: number) => ({ attempts: attempts + 1, due_at: new Date(Date.now() + ms).toISOString() });
  const { numUpdatedRows: isClaimed } = await db
    .updateTable('deliveries')
    .set(dueIn(CLAIM_MS))
    .where((row) => row.and({ id, attempts }))
    .where('due_at', '<=', now())
    .executeTakeFirst();
  if (!isClaimed) return true;

  const webhook = await db.selectFrom('webhooks').selectAll().where('id', '=', webhook_id).executeTakeFirst();
  // Attempts that a crash or an error of ours cut short count too, so that no message is tried for ever.
  const isSpent = attempts > RETRY_PAUSES_S.length;
  const message = webhook && !isSpent && (await compose(services, webhook, delivery));
  const error = message && (await send(services, webhook, id, message));
  const pause = RETRY_PAUSES_S[attempts];
  if (error && pause !== undefined) {
    await db
      .updateTable('deliveries')
      .set(dueIn(pause * 1000))
      .where('id', '=', id)
      .execute();
    return false;
  }
  await db.deleteFrom('deliveries').where('id', '=', id).execute();
  if (error || isSpent) {
    await db
      .updateTable('webhooks')
      .set((row) => ({ given_up: row('given_up', '+', 1) }))
      .where('id', '=', webhook_id)
      .execute();
  }
  return !error;
}

/** A message is written anew for each attempt, from what its owner may see then. Undefined if that is nothing. */
async function compose(services: Services, { owner }: WebhookRow, delivery: DeliveryRow): Promise<Message | undefined> {
  const { db, settings } = services;
  const { run_id, alert_seq: seq, created_at: timestamp } = delivery;
  const run = await describeRun(services, await requireUser(db, owner), run_id).catch(unlessUnseen);
  if (!run) return undefined;
  const occasion = { run, timestamp, publicUrl: (await settings.lastGood()).public_url };
  if (seq === null) return messageFor(occasion);
  const alert =
    seq === NOTHING_SCORED
      ? run.alerts.find(({ code }) => code === 'nothing_scored')
      : await db
          .selectFrom('alerts')
          .select(['code', 'message'])
          .where((row) => row.and({ run_id, seq }))
          .executeTakeFirst();
  return alert && messageFor({ ...occasion, alert });
}

function unlessUnseen(error: unknown): undefined {
  if (error instanceof TrainplaneError && error.code === 'not_found') return undefined;
  throw error;
}
