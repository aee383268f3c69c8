// A file's name need not be valid UTF-8, so paths here are strings of one character for each byte.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { EntryKind } from '../../provider.ts';

export interface Entry {
  path: string;
  /** With the bits of its type, as `stat` gives it. */
  mode: number;
  uid: number;
  gid: number;
  mtime: number;
  /** Of a link, the length of its destination. Of a folder, 0. */
  size: number;
  /** Where the content lies on this machine. */
  source?: { file: string; offset: number };
}

/** What turns an image into something else. */
export interface Layer {
  /** A folder comes after what it holds. */
  removed: { path: string; kind: EntryKind }[];
  /** A folder comes before what it holds. */
  entries: Entry[];
}

export const NO_LAYER: Layer = { removed: [], entries: [] };

const REPLACEMENT = '\ufffd';
const KINDS: Record<number, EntryKind> = { 4: 'folder', 8: 'file', 10: 'link' };

/** Undefined for a pipe, a socket or a device, which are never carried from one pod to another. */
export const kindOf = (mode: number): EntryKind | undefined => KINDS[mode >> 12];

export const toBytes = (text: string) => Buffer.from(text).toString('latin1');
export const parentOf = (path: string) => path.slice(0, path.lastIndexOf('/'));

/** No two paths give the same text, or a change could be graded under the name of a harmless twin. */
export function toText(path: string): string {
  return path.replace(/[\x80-\xff]+/g, (run) => {
    const bytes = Buffer.from(run, 'latin1');
    if (isUtf8(bytes) && !bytes.includes(REPLACEMENT)) return bytes.toString();
    return bytes.toString('hex').replace(/../g, `${REPLACEMENT}$&`);
  });
}

/** For `xargs -0`. */
export const nulSeparated = (words: string[]) => Buffer.from(words.map((word) => `${word}\0`).join(''), 'latin1');

export const sizeOf = ({ entries }: Layer) => entries.reduce((sum, { size }) => sum + size, 0);

export async function* contentOf({ source, size }: Entry, maxBytes = size): AsyncIterable<Buffer> {
  const length = Math.min(size, maxBytes);
  if (source && length > 0)
    yield* createReadStream(source.file, { start: source.offset, end: source.offset + length - 1 });
}

export const readEntry = (entry: Entry, maxBytes: number) => buffer(contentOf(entry, maxBytes));
