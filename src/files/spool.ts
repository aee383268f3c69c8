// A spool is an append-only file of JSON lines. A position in it names a point in the stream, which is how the
// server can store each record exactly once however often a batch is sent.
import { appendFileSync, closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { MAX_RECORD_BYTES } from '../contract/limits.ts';

export const BATCH_BYTES = 1024 * 1024;
const NOTHING = Buffer.alloc(0);

export class SpoolWriter {
  readonly #fd: number;
  /** A kill or a full disk may cut a record short. What is left of it must not spoil the next record too. */
  #isMidRecord: boolean;

  constructor(path: string) {
    this.#fd = openSync(path, 'a+', 0o600);
    const { size } = fstatSync(this.#fd);
    const last = Buffer.from('\n');
    if (size > 0) readSync(this.#fd, last, 0, 1, size - 1);
    this.#isMidRecord = last.toString() !== '\n';
  }

  /** Synchronous, so that a record survives its writer being killed the moment after. */
  append(json: string): void {
    const line = this.#isMidRecord ? `\n${json}\n` : `${json}\n`;
    this.#isMidRecord = true;
    appendFileSync(this.#fd, line);
    this.#isMidRecord = false;
  }

  close(): void {
    closeSync(this.#fd);
  }
}

export interface SpoolBatch {
  lines: string[];
  /** The position after the last of them. */
  end: number;
}

export function sizeOfSpool(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

export async function readSpool(path: string, start: number): Promise<SpoolBatch> {
  const bytes = await readSpoolBytes(path, start);
  return { lines: bytes.toString().split('\n').slice(0, -1), end: start + bytes.length };
}

/** Whole lines from a position on: about a megabyte of them, or one longer line. None at the end of the spool. */
export async function readSpoolBytes(path: string, start: number): Promise<Buffer> {
  const unread = sizeOfSpool(path) - start;
  if (unread <= 0) return NOTHING;
  const file = await open(path);
  try {
    for (const limit of [BATCH_BYTES, MAX_RECORD_BYTES + 1]) {
      const buffer = Buffer.allocUnsafe(Math.min(unread, limit));
      const { bytesRead } = await file.read(buffer, 0, buffer.length, start);
      const length = buffer.subarray(0, bytesRead).lastIndexOf('\n') + 1;
      if (length > 0) return buffer.subarray(0, length);
    }
    return NOTHING;
  } finally {
    await file.close();
  }
}
