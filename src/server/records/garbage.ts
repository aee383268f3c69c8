import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MIB } from '../../contract/limits.ts';

/** Smaller records leave garbage that V8 collects soon enough, and an ordinary batch is spared the pause. */
const LARGE_BYTES = 2 * MIB;
const BYTES_BETWEEN_COLLECTIONS = 16 * MIB;

let uncollectedBytes = 0;
let collect: (() => void) | undefined;

/**
 * Call it between one large record and the next. Handling a record leaves several times its size as garbage, and V8
 * lets that of several records pile up. Reading records of 32 MiB took the server to 680 MiB that way.
 */
export function collectGarbageOf(recordBytes: number): void {
  if (recordBytes < LARGE_BYTES) return;
  uncollectedBytes += recordBytes;
  if (uncollectedBytes < BYTES_BETWEEN_COLLECTIONS) return;
  uncollectedBytes = 0;
  // The text that a regular expression last matched stays alive as RegExp.input, and that is often the record.
  /^/.test('');
  collect ??= collector();
  collect();
}

/** Call it between the forms of one record: blocks, bytes, text and objects. Only the largest are worth this pause. */
export function collectGarbageWithin(recordBytes: number): void {
  if (recordBytes >= BYTES_BETWEEN_COLLECTIONS) collectGarbageOf(recordBytes);
}

function collector(): () => void {
  setFlagsFromString('--expose-gc');
  const gc = runInNewContext('gc');
  // The code cache is taken only by a process with the same flags as the one that wrote it.
  setFlagsFromString('--no-expose-gc');
  return gc;
}
