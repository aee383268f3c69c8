// The tables in which a run's rows are numbered from 1, in the order stored.

import type { Alert } from '../../contract/api/ingest.ts';
import { insertRows } from '../db/insert-rows.ts';
import { now } from '../db/ordering.ts';
import type { Db, Tables } from '../db/tables.ts';
import { announceAlerts } from './outbox.ts';

type Numbered = 'log_chunks' | 'episodes' | 'alerts' | 'metric_points' | 'samples';
export type NewRow<Table extends Numbered> = Omit<Tables[Table], 'run_id' | 'seq'>;

export async function appendRows<Table extends Numbered>(
  tx: Db,
  table: Table,
  runId: string,
  rows: NewRow<Table>[],
): Promise<void> {
  if (rows.length === 0) return;
  const last = await lastSeq(tx, table, runId);
  const numbered = rows.map((row, index) => ({ run_id: runId, seq: last + index + 1, ...row }) as Tables[Table]);
  await insertRows(tx, table, numbered);
  if (table === 'alerts')
    await announceAlerts(
      tx,
      runId,
      numbered.map(({ seq }) => seq),
    );
}

/** Does nothing if the run has an alert with that code. */
export async function alertOnce(tx: Db, runId: string, alert: Alert): Promise<void> {
  const earlier = tx.selectFrom('alerts').select('seq').where('run_id', '=', runId).where('code', '=', alert.code);
  if (!(await earlier.executeTakeFirst())) await appendRows(tx, 'alerts', runId, [{ ...alert, raised_at: now() }]);
}

export async function lastSeq(tx: Db, table: Numbered, runId: string): Promise<number> {
  const last = await tx
    .selectFrom(table)
    .select('seq')
    .where('run_id', '=', runId)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.seq ?? 0;
}
