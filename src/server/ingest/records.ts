// What every kind of stream needs: reading its lines, and numbering its rows.
import type { Insertable } from 'kysely';
import type * as z from 'zod';
import { parseJson } from '../../contract/json.ts';
import type { Db, RunRow, Tables } from '../db/tables.ts';

type Numbered = 'log_chunks' | 'episodes' | 'alerts' | 'metric_points' | 'samples';
export type NewRow<Table extends Numbered> = Omit<Tables[Table], 'run_id' | 'seq'>;

/** Well under both databases' limits on parameters. */
const ROWS_PER_INSERT = 500;
const MAX_ALERTS = 200;

/** Refusing a batch for one bad line would stop its stream for good, so such lines are counted in an alert. */
export async function readable<Schema extends z.ZodType>(
  tx: Db,
  run: RunRow,
  lines: string[],
  schema: Schema,
  excessOf?: (line: string) => string | undefined,
): Promise<{ records: z.output<Schema>[]; texts: string[] }> {
  const records: z.output<Schema>[] = [];
  const texts: string[] = [];
  let unreadable = 0;
  for (const line of lines.filter(Boolean)) {
    const excess = excessOf?.(line);
    if (excess) await complain(tx, run, `A record was not stored, as it ${excess}`);
    try {
      if (excess) continue;
      records.push(schema.parse(parseJson(line)));
      texts.push(line);
    } catch {
      unreadable += 1;
    }
  }
  if (unreadable > 0)
    await complain(tx, run, `${unreadable} records were cut short or malformed, and were not stored.`);
  return { records, texts };
}

export async function complain(tx: Db, run: RunRow, message: string): Promise<void> {
  if ((await lastSeq(tx, 'alerts', run)) < MAX_ALERTS)
    await append(tx, 'alerts', run, [{ code: 'records_dropped', message }]);
}

export async function append<Table extends Numbered>(
  tx: Db,
  table: Table,
  run: RunRow,
  rows: NewRow<Table>[],
): Promise<void> {
  if (rows.length === 0) return;
  const last = await lastSeq(tx, table, run);
  const numbered = rows.map(
    (row, index) => ({ ...row, run_id: run.id, seq: last + index + 1 }) as Insertable<Tables[Numbered]>,
  );
  for (let start = 0; start < numbered.length; start += ROWS_PER_INSERT) {
    await tx
      .insertInto(table as Numbered)
      .values(numbered.slice(start, start + ROWS_PER_INSERT))
      .execute();
  }
}

export async function lastSeq(tx: Db, table: Numbered, run: RunRow): Promise<number> {
  const last = await tx
    .selectFrom(table)
    .select('seq')
    .where('run_id', '=', run.id)
    .orderBy('seq', 'desc')
    .limit(1)
    .executeTakeFirst();
  return last?.seq ?? 0;
}
