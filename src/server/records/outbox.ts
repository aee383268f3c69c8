import { randomUUID } from 'node:crypto';
import type { WebhookEvent } from '../../contract/webhook-events.ts';
import { insertRows } from '../db/insert-rows.ts';
import { nextOrdinal, now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';

/** Stands for the alert `nothing_scored`, which has no row. Its message is dropped if the run has no such alert. */
export const NOTHING_SCORED = 0;

/** Call these in the transaction that stores the event, so that no crash can keep the event and lose its message. */
export async function announceEnd(tx: Db, runId: string): Promise<void> {
  const { faulted } = await tx.selectFrom('runs').select('faulted').where('id', '=', runId).executeTakeFirstOrThrow();
  if (faulted > 0) await announceAlerts(tx, runId, [NOTHING_SCORED]);
  await announce(tx, runId, 'run.ended', [null]);
}

export function announceAlerts(tx: Db, runId: string, seqs: number[]): Promise<void> {
  return announce(tx, runId, 'run.alert', seqs);
}

async function announce(tx: Db, run_id: string, event: WebhookEvent, alertSeqs: (number | null)[]): Promise<void> {
  const webhooks = await tx
    .selectFrom('webhooks')
    .innerJoin('runs', (join) =>
      join.on((row) => row('webhooks.owner', 'in', [row.ref('runs.owner'), row.ref('runs.submitter')])),
    )
    .select(['webhooks.id', 'webhooks.events'])
    .where('runs.id', '=', run_id)
    .execute();
  const at = now();
  const rows = webhooks
    .filter(({ events }) => JSON.parse(events).includes(event))
    .flatMap(({ id: webhook_id }) =>
      alertSeqs.map((alert_seq) => ({
        id: `msg_${randomUUID()}`,
        ordinal: nextOrdinal(),
        webhook_id,
        run_id,
        alert_seq,
        attempts: 0,
        created_at: at,
        due_at: at,
      })),
    );
  if (rows.length > 0) await insertRows(tx, 'deliveries', rows);
}
