import type { ReadEntry } from 'tar';
import { TrainplaneError } from '../contract/errors.ts';
import {
  FOLDERS_PER_ARCHIVE_ENTRY,
  formatCount,
  MAX_ARCHIVE_ENTRIES,
  MAX_ARCHIVE_PATH_CHARACTERS,
} from '../contract/limits.ts';
import { formatBytes } from '../text/sizes.ts';

export interface ArchiveLimits {
  maxBytes?: number;
  maxEntries?: number;
}

/** Gives a function that is shown each entry's header in turn, and refuses the first that takes the archive too far. */
export function entryGuard(
  { maxBytes = Number.POSITIVE_INFINITY, maxEntries = MAX_ARCHIVE_ENTRIES }: ArchiveLimits,
  requireRatio: (bytes: number) => void,
): (entry: ReadEntry) => void {
  const maxFolders = maxEntries * FOLDERS_PER_ARCHIVE_ENTRY;
  let [bytes, entries, folders] = [0, 0, 0];
  let previous: string[] = [];
  return ({ path, size }) => {
    if (path.length > MAX_ARCHIVE_PATH_CHARACTERS) {
      const limit = formatCount(MAX_ARCHIVE_PATH_CHARACTERS);
      throw tooLarge(`has a path of over ${limit} characters, "${path.slice(0, 60)}...". Shorten it.`);
    }
    // A tar lists what is in one folder together, so only the path before it needs remembering.
    const parents = path.split('/').slice(0, -1);
    const firstNew = parents.findIndex((name, index) => name !== previous[index]);
    folders += firstNew < 0 ? 0 : parents.length - firstNew;
    previous = parents;
    bytes += size;
    if (bytes > maxBytes) throw tooLarge(`unpacks to more than ${formatBytes(maxBytes)}. Send less.`);
    if (++entries > maxEntries) throw tooManyFiles(maxEntries);
    if (folders > maxFolders) throw tooLarge(`has more than ${formatCount(maxFolders)} folders. Flatten it.`);
    requireRatio(bytes);
  };
}

export function requirePlainAndInside({ path, type }: ReadEntry): void {
  const isInside = !path.startsWith('/') && !path.split('/').includes('..') && !path.includes('\0');
  if (isInside && (type === 'File' || type === 'Directory')) return;
  throw new TrainplaneError(
    'invalid_input',
    `The archive's "${path.slice(0, 200)}" is not a plain file inside it. ` +
      'Remove it: links, devices, absolute paths and ".." are refused.',
  );
}

export function tooManyFiles(most: number): TrainplaneError {
  return tooLarge(`has more than ${formatCount(most)} files. Join small files, or send them in parts.`);
}

function tooLarge(problem: string): TrainplaneError {
  return new TrainplaneError('too_large', `The archive ${problem}`);
}
