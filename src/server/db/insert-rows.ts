import { CompiledQuery } from 'kysely';
import { isPostgres } from './open.ts';
import type { Db, Tables } from './tables.ts';

/** Few sizes, so that the same few statements serve every batch. The largest is well under both databases' limits. */
const ROWS_PER_STATEMENT = [128, 16, 4, 1];

export type InsertRows<Row> = (tx: Db, rows: Row[]) => Promise<void>;

/** For ingest, where building a query for each batch would cost more than running it. Text must hold no NUL. */
export function rowInserter<
  Table extends keyof Tables,
  const Columns extends readonly (keyof Tables[Table] & string)[],
>(
  table: Table,
  columns: Columns,
  onConflict = '',
): InsertRows<{ [Index in keyof Columns]: Tables[Table][Columns[Index]] }> {
  const statementFor = (count: number, placeholder: (position: number) => string) => {
    const tuples = Array.from({ length: count }, (_, row) =>
      columns.map((_name, column) => placeholder(row * columns.length + column + 1)).join(),
    );
    return `insert into ${table} ("${columns.join('","')}") values (${tuples.join('),(')}) ${onConflict}`;
  };
  const statements = ROWS_PER_STATEMENT.map((count) => ({
    count,
    sqlite: statementFor(count, () => '?'),
    postgres: statementFor(count, (position) => `$${position}`),
  }));
  return async (tx, rows) => {
    const dialect = isPostgres(tx) ? 'postgres' : 'sqlite';
    let next = 0;
    for (const { count, [dialect]: statement } of statements) {
      for (; rows.length - next >= count; next += count) {
        const parameters = ([] as unknown[]).concat(...rows.slice(next, next + count));
        await tx.executeQuery({ ...CompiledQuery.raw(statement), parameters });
      }
    }
  };
}
