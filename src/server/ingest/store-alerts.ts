import { alertRecord } from '../../contract/api/alerts.ts';
import { parseJson } from '../../contract/json.ts';
import { now } from '../db/ordering.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { appendRows } from '../records/numbered-rows.ts';
import { readRecords } from './read-records.ts';

/** An ending changes its alert's row. A row of its own would be announced to webhooks as a new alert. */
export async function storeAlerts(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const records = await readRecords(tx, run, lines, (line) => alertRecord.parse(parseJson(line)));
  for (const { code, message, subject = null, over, step = null, at = now() } of records) {
    if (!over) await appendRows(tx, 'alerts', run.id, [{ code, message, subject, raised_at: at, first_step: step }]);
    else if (subject !== null)
      await tx
        .updateTable('alerts')
        .set({ ended_at: at, last_step: step })
        .where((row) => row.and({ run_id: run.id, code, subject }))
        .where('ended_at', 'is', null)
        .execute();
  }
}
