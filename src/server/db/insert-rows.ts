import { CompiledQuery } from 'kysely';
import { isPostgres } from './open.ts';
import type { Db, Tables } from './tables.ts';
import { storable } from './text.ts';

/**
 * Rows go in statements of only these sizes, so that SQLite reuses a few prepared statements. With a statement for
 * every size, the server used twice the memory. The largest is well under both databases' limits on parameters.
 */
const ROWS_PER_STATEMENT = [128, 16, 4, 1];

/** Inserts any number of rows. It writes its own SQL, because the query builder takes twice the CPU for each row. */
export async function insertRows<Table extends keyof Tables>(
  tx: Db,
  table: Table,
  rows: Tables[Table][],
  onConflict = '',
): Promise<void> {
  const columns = Object.keys(rows[0] ?? {}) as (keyof Tables[Table] & string)[];
  let next = 0;
  for (const count of ROWS_PER_STATEMENT) {
    if (rows.length - next < count) continue;
    const values = placeholders(tx, count, columns.length);
    const statement = CompiledQuery.raw(
      `insert into ${table} ("${columns.join('","')}") values ${values} ${onConflict}`,
    );
    for (; rows.length - next >= count; next += count) {
      const parameters: unknown[] = [];
      for (const row of rows.slice(next, next + count)) {
        for (const column of columns) parameters.push(storable(row[column]));
      }
      await tx.executeQuery({ ...statement, parameters });
    }
  }
}

function placeholders(tx: Db, rows: number, columns: number): string {
  const isNumbered = isPostgres(tx);
  let position = 0;
  const row = () => Array.from({ length: columns }, () => (isNumbered ? `$${++position}` : '?')).join();
  return Array.from({ length: rows }, () => `(${row()})`).join();
}
