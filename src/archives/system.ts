import { chmodSync, lstatSync, lutimesSync, mkdirSync, symlinkSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { extract, type ReadEntry } from 'tar';
import { MAX_SYSTEM_ARCHIVE_ENTRIES } from '../contract/limits.ts';
import { isWithin, resolveLinks } from '../files/paths.ts';
import { ratioGuard } from './inflate.ts';
import { entryGuard } from './rules.ts';

/** The permissions and the sticky bit. A set-uid or set-gid program would lend its owner's rights to whoever ran it. */
export const SAFE_MODE_BITS = 0o1777;

const EXTRACTED = ['File', 'OldFile', 'ContiguousFile', 'Directory', 'Link'];

type Header = Pick<ReadEntry, 'mode' | 'mtime'>;

/**
 * Unpacks a tar of a root file system into an empty folder. Modes, links and times are kept. Owners, devices and
 * set-uid bits are not. Such a tar is full of absolute links, which are made last so that nothing is written through one.
 */
export async function unpackSystem(file: string, target: string): Promise<void> {
  const dir = resolveLinks(target);
  const links = new Map<string, string>();
  const headers = new Map<string, Header>();
  const requireWithinLimits = entryGuard({ maxEntries: MAX_SYSTEM_ARCHIVE_ENTRIES }, await ratioGuard(file, 'it'));
  let refusal: unknown;

  const isExtracted = (entry: ReadEntry): boolean => {
    requireWithinLimits(entry);
    const { type, linkpath = '', mode, mtime } = entry;
    const path = resolve(join(dir, entry.path));
    headers.set(path, { mode, mtime });
    entry.mode = 0o700;
    // A hard link to a symbolic link becomes a second symbolic link, as the first does not exist yet.
    const link = type === 'SymbolicLink' ? linkpath : type === 'Link' && links.get(join(dir, linkpath));
    if (link) links.set(path, link);
    return !link && EXTRACTED.includes(type);
  };
  await extract({
    file,
    cwd: dir,
    strict: true,
    preserveOwner: false,
    noMtime: true,
    maxDecompressionRatio: Number.POSITIVE_INFINITY,
    filter: (_, entry) => {
      try {
        return !refusal && isExtracted(entry as ReadEntry);
      } catch (error) {
        refusal = error;
        return false;
      }
    },
  });
  if (refusal) throw refusal;
  for (const [path, destination] of links) {
    if (!isWithin(resolveLinks(dirname(path)), dir)) throw new Error('one of its links would be made outside it');
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(destination, path);
  }
  await applyHeaders(dir, headers);
}

/** It walks what is on disk, and not the tar's list, so that no link is followed. The umask has no say. */
async function applyHeaders(path: string, headers: Map<string, Header>): Promise<void> {
  const info = lstatSync(path);
  if (info.isDirectory()) for (const name of await readdir(path)) await applyHeaders(join(path, name), headers);
  const { mode = 0o755, mtime } = headers.get(path) ?? {};
  if (!info.isSymbolicLink()) chmodSync(path, mode & SAFE_MODE_BITS);
  if (mtime) lutimesSync(path, mtime, mtime);
}
