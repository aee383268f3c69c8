// A run's episode records, laid end to end as one stream of bytes, which is stored in compressed blocks. This is a
// stored format. Records are not compressed one by one, because the rollouts of a task share their prompt, and because
// SQLite gives a whole page of 4 KB to a row that is over half of one.
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';
import { TrainplaneError } from '../../contract/errors.ts';
import { KIB, MIB } from '../../contract/limits.ts';
import { insertRows } from '../db/insert-rows.ts';
import type { Db } from '../db/tables.ts';

/** A block ends with the record that brings it to this size. To read one record, its whole block is decompressed. */
const FULL_BYTES = 256 * KIB;
/** Only a record that would take a block past this is cut, as a record repeats its reply and compresses best whole. */
const MOST_BYTES = MIB;
/** A last block that is smaller is written again with the next records. Otherwise slow runs would get tiny blocks. */
const REOPENED_BYTES = 64 * KIB;
/**
 * At quality 1, MATH's solutions shrink to 0.39. Quality 2 gives 0.36 for twice the CPU, and deflate 0.35 for five times.
 * Small blocks compress worse, and come from runs that leave the server time, so they get more effort.
 */
const QUALITY = { usual: 1, small: 4 };

const [compress, decompress] = [promisify(brotliCompress), promisify(brotliDecompress)];

/** Where a record lies in its run's stream, before compression. */
export interface Span {
  start: number;
  bytes: number;
}

/** Adds records to the run's stream, and gives where the first of them starts. The caller must hold the run's row. */
export async function appendRecords(tx: Db, runId: string, records: Buffer[]): Promise<number> {
  const last = await blocksOf(tx, runId).select(['start', 'bytes']).executeTakeFirst();
  const end = last ? last.start + last.bytes : 0;
  const reopened = last && last.bytes < REOPENED_BYTES ? await blockAt(tx, runId, last.start) : undefined;
  let start = reopened?.start ?? end;
  for (const plain of cutIntoBlocks(reopened ? [reopened.plain, ...records] : records)) {
    const quality = plain.length < 2 * REOPENED_BYTES ? QUALITY.small : QUALITY.usual;
    const params = { [constants.BROTLI_PARAM_QUALITY]: quality, [constants.BROTLI_PARAM_SIZE_HINT]: plain.length };
    const content = await compress(plain, { params, chunkSize: FULL_BYTES / 2 });
    await insertRows(tx, 'episode_blocks', [{ run_id: runId, start, bytes: plain.length, content }], REPLACE);
    start += plain.length;
  }
  return end;
}

/** Gives a function that reads the run's records. It keeps the latest block, since neighbours are read together. */
export function recordReader(db: Db, runId: string): (span: Span) => Promise<Buffer> {
  let block: { start: number; plain: Buffer } = { start: 0, plain: Buffer.alloc(0) };
  return async ({ start, bytes }) => {
    const record = Buffer.allocUnsafe(bytes);
    for (let filled = 0; filled < bytes; ) {
      const position = start + filled;
      if (position < block.start || position >= block.start + block.plain.length)
        block = await blockAt(db, runId, position);
      filled += block.plain.copy(record, filled, position - block.start);
    }
    return record;
  };
}

export function goneWhileRead(runId: string): TrainplaneError {
  return new TrainplaneError('not_found', `Episodes of ${runId} were deleted while they were being read.`);
}

const REPLACE = 'on conflict (run_id, start) do update set bytes = excluded.bytes, content = excluded.content';

function* cutIntoBlocks(records: Buffer[]): Generator<Buffer> {
  let pending: Buffer[] = [];
  let bytes = 0;
  for (const [index, record] of records.entries()) {
    pending.push(record);
    bytes += record.length;
    if (bytes < FULL_BYTES && index < records.length - 1) continue;
    const whole = pending.length === 1 ? record : Buffer.concat(pending);
    for (let at = 0; at < bytes; at += MOST_BYTES) yield whole.subarray(at, at + MOST_BYTES);
    [pending, bytes] = [[], 0];
  }
}

async function blockAt(db: Db, runId: string, position: number): Promise<{ start: number; plain: Buffer }> {
  const block = await blocksOf(db, runId).selectAll().where('start', '<=', position).executeTakeFirst();
  if (!block || position >= block.start + block.bytes) throw goneWhileRead(runId);
  // With room for all of it, the block takes one trip to the thread pool.
  return { start: block.start, plain: await decompress(block.content, { chunkSize: block.bytes + KIB }) };
}

function blocksOf(db: Db, runId: string) {
  return db.selectFrom('episode_blocks').where('run_id', '=', runId).orderBy('start', 'desc').limit(1);
}
