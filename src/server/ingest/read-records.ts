import { now } from '../db/ordering.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { appendRows, lastSeq } from '../records/numbered-rows.ts';

const MAX_ALERTS = 200;

/** A record is past a limit. The message follows the word "it", and says what to do. */
export class PastLimit extends Error {}

/**
 * Gives what `read` makes of each line. Refusing a batch for one bad line would stop its stream for good, so a line
 * for which `read` throws is left out, and the run gets an alert.
 */
export async function readRecords<Parsed>(
  tx: Db,
  run: RunRow,
  lines: string[],
  read: (line: string) => Parsed,
): Promise<Parsed[]> {
  const records: Parsed[] = [];
  let malformed = 0;
  for (const line of lines.filter(Boolean)) {
    try {
      records.push(read(line));
    } catch (error) {
      if (error instanceof PastLimit) await alertDropped(tx, run, `A record was not stored, as it ${error.message}`);
      else malformed += 1;
    }
  }
  if (malformed > 0)
    await alertDropped(tx, run, `${malformed} records were cut short or malformed, and were not stored.`);
  return records;
}

export async function alertDropped(tx: Db, run: RunRow, message: string): Promise<void> {
  if ((await lastSeq(tx, 'alerts', run.id)) < MAX_ALERTS)
    await appendRows(tx, 'alerts', run.id, [{ code: 'records_dropped', message, raised_at: now() }]);
}
