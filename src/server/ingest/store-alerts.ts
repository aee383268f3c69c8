import { alertRecord } from '../../contract/api/alerts.ts';
import { parseJson } from '../../contract/json.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { endAlert, raiseAlert } from '../records/alert-rows.ts';
import { readRecords } from './read-records.ts';

export async function storeAlerts(tx: Db, run: RunRow, lines: string[]): Promise<void> {
  const records = await readRecords(tx, run, lines, (line) => alertRecord.parse(parseJson(line)));
  for (const record of records) await (record.over ? endAlert : raiseAlert)(tx, run.id, record);
}
