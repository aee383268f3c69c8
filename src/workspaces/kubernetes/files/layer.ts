// A file's name need not be valid UTF-8, so paths here are strings of one character for each byte.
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

const KINDS: Record<number, EntryKind> = { 4: 'folder', 8: 'file', 10: 'link' };

/** Undefined for a pipe, a socket or a device, which are never carried from one pod to another. */
export const kindOf = (mode: number): EntryKind | undefined => KINDS[mode >> 12];

export const toBytes = (text: string) => Buffer.from(text).toString('latin1');
export const toText = (path: string) => Buffer.from(path, 'latin1').toString();
export const parentOf = (path: string) => path.slice(0, path.lastIndexOf('/'));

/** The folders that hold it, the outermost first, without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path);
  return parent ? [...ancestorsOf(parent), parent] : [];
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
