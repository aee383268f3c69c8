import { setImmediate } from 'node:timers/promises';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { JsonObject } from '../../contract/json.ts';
import { formatCount, MAX_ROW_GROUP_BYTES, MAX_ROW_GROUP_VALUES } from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import { jsonValueOf } from './parquet-values.ts';
import { readBytes, type Source } from './text.ts';

const ROWS_BETWEEN_PAUSES = 1000;
const SCHEMA = 1;
const RECORD_BATCH = 3;
const FILE_MAGIC = 'ARROW1';
const PREFIX_BYTES = 8;
/** A file ends with its footer's length and the magic. */
const SUFFIX_BYTES = 4 + FILE_MAGIC.length;
const CONCATENATED = 'more follows its end, as when files are concatenated';

interface Nested {
  length: number;
  children?: Nested[];
}

/** The rows of an Arrow stream or file, with one record batch in memory at a time. */
export async function* readArrow(source: Source): AsyncGenerator<JsonObject> {
  const { tableFromIPC } = await import('@uwdata/flechette');
  const schemaAndDictionaries: Buffer[] = [];
  try {
    for await (const { bytes, isBatch } of messagesIn(source)) {
      if (!isBatch) {
        schemaAndDictionaries.push(bytes);
        if (schemaAndDictionaries.reduce((sum, { length }) => sum + length, 0) > MAX_ROW_GROUP_BYTES)
          throw tooLarge(source, formatBytes(MAX_ROW_GROUP_BYTES));
        continue;
      }
      const table = tableFromIPC([...schemaAndDictionaries, bytes], { useBigInt: true });
      // A column of nulls takes no bytes in the file, however long it is.
      if (valuesIn(table.children.flatMap(({ data }) => data as readonly Nested[])) > MAX_ROW_GROUP_VALUES)
        throw tooLarge(source, `${formatCount(MAX_ROW_GROUP_VALUES)} values`);
      for (let row = 0; row < table.numRows; row++) {
        if (row % ROWS_BETWEEN_PAUSES === 0) await setImmediate();
        yield jsonValueOf(table.at(row), false) as JsonObject;
      }
    }
  } catch (error) {
    if (error instanceof TrainplaneError) throw error;
    throw new TrainplaneError(
      'invalid_input',
      `${source.name} cannot be read as Arrow (${messageOf(error)}). Write it again without compression, or as Parquet.`,
    );
  }
}

/** The library decodes only what is in memory, so the stream is cut into its messages here. */
async function* messagesIn(source: Source): AsyncGenerator<{ bytes: Buffer; isBatch: boolean }> {
  const chunks = readBytes(source);
  let unread: Buffer = Buffer.alloc(0);
  const fill = async (size: number) => {
    if (size > MAX_ROW_GROUP_BYTES) throw tooLarge(source, formatBytes(MAX_ROW_GROUP_BYTES));
    const parts = [unread];
    for (let have = unread.length; have < size; ) {
      const { value, done } = await chunks.next();
      if (done) break;
      have += value.length;
      parts.push(value);
    }
    if (parts.length > 1) unread = Buffer.concat(parts);
    if (unread.length > 0 && unread.length < size) throw new Error('it is cut short');
    return unread.length > 0;
  };
  try {
    await fill(PREFIX_BYTES);
    const hasFooter = unread.toString('latin1', 0, FILE_MAGIC.length) === FILE_MAGIC;
    if (hasFooter) unread = unread.subarray(PREFIX_BYTES);
    let schemas = 0;
    while (await fill(PREFIX_BYTES)) {
      if (unread.readInt32LE(0) !== -1) throw new Error('a message does not start where the last one ends');
      const bodyStart = PREFIX_BYTES + unread.readUInt32LE(4);
      if (bodyStart === PREFIX_BYTES) return await requireEnd(unread.subarray(PREFIX_BYTES), chunks, hasFooter);
      await fill(bodyStart);
      const { type, bodyBytes } = headerOf(unread.subarray(PREFIX_BYTES, bodyStart));
      if (type === SCHEMA && ++schemas > 1) throw new Error(CONCATENATED);
      await fill(bodyStart + bodyBytes);
      // The copy starts at an aligned address, as typed arrays need.
      const bytes = Buffer.from(new Uint8Array(unread.subarray(0, bodyStart + bodyBytes)).buffer);
      unread = unread.subarray(bytes.length);
      yield { bytes, isBatch: type === RECORD_BATCH };
    }
  } finally {
    await chunks.return(undefined);
  }
}

/** Only a file's own footer, or zeros, may follow the last message. */
async function requireEnd(unread: Buffer, chunks: AsyncIterable<Buffer>, hasFooter: boolean): Promise<void> {
  let [length, isBlank, suffix] = [unread.length, !unread.some(Boolean), unread.subarray(-SUFFIX_BYTES)];
  for await (const chunk of chunks) {
    length += chunk.length;
    isBlank &&= !chunk.some(Boolean);
    suffix = Buffer.concat([suffix, chunk]).subarray(-SUFFIX_BYTES);
  }
  const isFooter = hasFooter && length >= SUFFIX_BYTES && suffix.readUInt32LE(0) === length - SUFFIX_BYTES;
  if (!isBlank && !isFooter) throw new Error(CONCATENATED);
}

/** Reads the second and fourth fields of the FlatBuffers table `Message`. A field that is absent is zero. */
function headerOf(message: Buffer): { type: number; bodyBytes: number } {
  const table = message.readUInt32LE(0);
  const fields = table - message.readInt32LE(table);
  const offsetOf = (field: number) =>
    4 + 2 * field < message.readUInt16LE(fields) ? message.readUInt16LE(fields + 4 + 2 * field) : 0;
  const [type, body] = [offsetOf(1), offsetOf(3)];
  return {
    type: type && message.readUInt8(table + type),
    bodyBytes: body && Number(message.readBigUInt64LE(table + body)),
  };
}

function valuesIn(batches: Nested[]): number {
  return batches.reduce((sum, { length, children = [] }) => sum + length + valuesIn(children), 0);
}

function tooLarge({ name }: Source, limit: string): TrainplaneError {
  return new TrainplaneError('too_large', `${name} has a record batch of over ${limit}. Write smaller batches.`);
}
