// Tables as JSON Lines, in a form that either database writes and reads. Bytes are written as {"base64": "..."}.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { sql } from 'kysely';
import { isJsonObject } from '../../contract/json.ts';
import { readLines } from '../../files/lines.ts';
import { isPostgres } from '../db/open.ts';
import type { Db } from '../db/tables.ts';
import { inPortions } from '../records/portions.ts';

type Row = Record<string, unknown>;

const ROWS_AT_ONCE = 500;
const CHARACTERS_AT_ONCE = 8 * 2 ** 20;
/** Both drivers read a hundred rows or more at once, which for these tables may come to gigabytes. */
const LARGE_ROWS = {
  episodes: { key: 'seq', content: 'record' },
  episode_blocks: { key: 'start', content: 'content' },
  samples: { key: 'seq', content: 'sample' },
};

/** Gives the number of rows. */
export async function dumpTable(tx: Db, table: string, file: string): Promise<number> {
  let count = 0;
  async function* lines(): AsyncGenerator<string> {
    for await (const row of rowsOf(tx, table)) {
      count += 1;
      yield `${JSON.stringify(withBase64(row))}\n`;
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
    batch.push(withBytes(JSON.parse(line)));
    [count, characters] = [count + 1, characters + line.length];
    if (batch.length === ROWS_AT_ONCE || characters > CHARACTERS_AT_ONCE) await flush();
  }
  await flush();
  return count;
}

function withBase64(row: Row): Row {
  for (const [column, value] of Object.entries(row)) {
    const bytes = value instanceof ArrayBuffer ? Buffer.from(value) : value;
    if (Buffer.isBuffer(bytes)) row[column] = { base64: bytes.toString('base64') };
  }
  return row;
}

function withBytes(row: Row): Row {
  for (const [column, value] of Object.entries(row)) {
    if (isJsonObject(value)) row[column] = Buffer.from(String(value.base64), 'base64');
  }
  return row;
}

async function* rowsOf(tx: Db, table: string): AsyncGenerator<Row> {
  if (Object.hasOwn(LARGE_ROWS, table)) return yield* largeRowsOf(tx, table as keyof typeof LARGE_ROWS);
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

async function* largeRowsOf(tx: Db, table: keyof typeof LARGE_ROWS): AsyncGenerator<Row> {
  const [key, content] = [sql.ref(LARGE_ROWS[table].key), sql.ref(LARGE_ROWS[table].content)];
  for (const { id } of await tx.selectFrom('runs').select('id').execute()) {
    const ofRun = tx.selectFrom(table).where('run_id', '=', id).orderBy(key);
    for (let after = -1, isWhole = false; !isWhole; ) {
      const sizes = await ofRun
        .select([sql<number>`${key}`.as('key'), sql<number>`octet_length(${content})`.as('bytes')])
        .where(key, '>', after)
        .limit(ROWS_AT_ONCE)
        .execute();
      for await (const portion of inPortions(sizes)) {
        const last = portion.at(-1)?.key ?? after;
        yield* await ofRun.selectAll().where(key, '>', after).where(key, '<=', last).execute();
        after = last;
      }
      isWhole = sizes.length < ROWS_AT_ONCE;
    }
  }
}
