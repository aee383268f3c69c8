import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import type { RowGroup } from 'hyparquet';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { JsonObject } from '../../contract/json.ts';
import { formatCount, MAX_ROW_GROUP_BYTES, MAX_ROW_GROUP_VALUES } from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import { converterFor, PARSERS } from './parquet-values.ts';
import { readBytes, type Source } from './text.ts';

const ROWS_BETWEEN_PAUSES = 1000;

/** The rows of a Parquet file, with one row group in memory at a time. 64-bit integers are bigints. */
export async function* readParquet(source: Source): AsyncGenerator<JsonObject> {
  // Parquet is read from its end, which a gzip stream cannot be.
  const scratch = source.gzipped ? await mkdtemp(join(tmpdir(), 'trainplane-')) : undefined;
  const path = scratch ? join(scratch, 'rows.parquet') : source.path;
  try {
    if (scratch) await pipeline(readBytes(source), createWriteStream(path));
    yield* readGroups(path, source.name);
  } catch (error) {
    if (error instanceof TrainplaneError) throw error;
    const message = `${source.name} cannot be read as Parquet (${messageOf(error)}). Write it again, or as JSON Lines.`;
    throw new TrainplaneError('invalid_input', message);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

async function* readGroups(path: string, name: string): AsyncGenerator<JsonObject> {
  // Loaded late, since the decompressors compile WebAssembly that most commands never need.
  const { asyncBufferFromFile, parquetMetadataAsync, parquetScan, parquetSchema } = await import('hyparquet');
  const { compressors } = await import('hyparquet-compressors');
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file);
  const columns = parquetSchema(metadata).children.map((one) => ({
    column: one.element.name,
    convert: converterFor(one),
  }));
  const scan = await parquetScan({ file, metadata, compressors, parsers: PARSERS, utf8: false });
  let rowStart = 0;
  for (const group of metadata.row_groups) {
    requireSmallGroup(group, name);
    const rowEnd = rowStart + Number(group.num_rows);
    const values: ArrayLike<unknown>[] = [];
    for (const { column } of columns) values.push(await scan.readColumn({ column, rowStart, rowEnd }));
    for (let row = 0; row < rowEnd - rowStart; row++) {
      if (row % ROWS_BETWEEN_PAUSES === 0) await setImmediate();
      yield Object.fromEntries(columns.map(({ column, convert }, index) => [column, convert(values[index]?.[row])]));
    }
    rowStart = rowEnd;
  }
}

/** A value that repeats takes next to no bytes in the file, but each copy takes memory. */
function requireSmallGroup({ total_byte_size, num_rows, columns }: RowGroup, name: string): void {
  const values = columns.reduce(
    (sum, { meta_data }) => sum + Math.max(Number(meta_data?.num_values ?? 0), Number(num_rows)),
    0,
  );
  if (total_byte_size <= MAX_ROW_GROUP_BYTES && values <= MAX_ROW_GROUP_VALUES) return;
  const limit =
    values > MAX_ROW_GROUP_VALUES ? `${formatCount(MAX_ROW_GROUP_VALUES)} values` : formatBytes(MAX_ROW_GROUP_BYTES);
  throw new TrainplaneError(
    'too_large',
    `${name} has a row group of over ${limit}. Write it with a smaller row_group_size.`,
  );
}
