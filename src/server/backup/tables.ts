// Tables as JSON Lines, in a form that either database writes and reads.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { sql } from 'kysely';
import { readLines } from '../../files/lines.ts';
import { isPostgres } from '../db/open.ts';
import type { Db } from '../db/tables.ts';

type Row = Record<string, unknown>;

const ROWS_AT_ONCE = 500;
const CHARACTERS_AT_ONCE = 8 * 2 ** 20;

/** Gives the number of rows. */
export async function dumpTable(tx: Db, table: string, file: string): Promise<number> {
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    for await (const row of rowsOf(tx, table)) {
      count += 1;
      yield `${JSON.stringify(row)}\n`;
    }
  }
  await pipeline(lines, createWriteStream(file));
  return count;
}

/** Gives the number of rows. */
export async function loadTable(tx: Db, table: string, file: string): Promise<number> {
  const batch: Row[] = [];
  let [count, characters] = [0, 0];
  const flush = async () => {
    characters = 0;
    if (batch.length > 0)
      await tx
        .insertInto(table as never)
        .values(batch.splice(0) as never)
        .execute();
  };
  for await (const line of readLines(file)) {
    batch.push(JSON.parse(line));
    [count, characters] = [count + 1, characters + line.length];
    if (batch.length === ROWS_AT_ONCE || characters > CHARACTERS_AT_ONCE) await flush();
  }
  await flush();
  return count;
}

async function* rowsOf(tx: Db, table: string): AsyncGenerator<Row> {
  const all = tx.selectFrom(table as never).selectAll();
  if (!isPostgres(tx)) return yield* all.stream();
  await sql`declare dump cursor for ${all}`.execute(tx);
  for (let isWhole = false; !isWhole; ) {
    const { rows } = await sql<Row>`fetch ${sql.lit(ROWS_AT_ONCE)} from dump`.execute(tx);
    yield* rows;
    isWhole = rows.length < ROWS_AT_ONCE;
  }
  await sql`close dump`.execute(tx);
}
