import { createReadStream } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { TrainplaneError } from '../contract/errors.ts';
import { ANY_RATIO_UP_TO_BYTES, MAX_COMPRESSION_RATIO } from '../contract/limits.ts';

export const CHUNK_BYTES = 256 * 1024;

export function startsAsGzip([first, second]: Uint8Array): boolean {
  return first === 0x1f && second === 0x8b;
}

export async function isGzipped(path: string): Promise<boolean> {
  const file = await open(path);
  try {
    return startsAsGzip((await file.read(Buffer.alloc(2), 0, 2, 0)).buffer);
  } finally {
    await file.close();
  }
}

/** A file's bytes, gunzipped if it is gzipped. */
export function inflate(path: string, gzipped: boolean): AsyncIterable<Buffer> {
  const stored = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  // An error reaches the reader through the stream that is returned.
  return gzipped ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : stored;
}

/** Gives a function that refuses a number of bytes which is too many to have come out of that file. */
export async function ratioGuard(path: string, name: string): Promise<(bytes: number) => void> {
  const most = Math.max(ANY_RATIO_UP_TO_BYTES, (await stat(path)).size * MAX_COMPRESSION_RATIO);
  return (bytes) => {
    if (bytes <= most) return;
    throw new TrainplaneError(
      'too_large',
      `${name} unpacks to over ${MAX_COMPRESSION_RATIO} times its size. If that is meant, compress it with "gzip -1".`,
    );
  };
}
