// The episode server holds a snapshot's list and its disk holds the content, so the policy must not choose their size.
import { MIB } from '../../../contract/limits.ts';
import { MAX_FILE_BYTES } from './apply.ts';
import { type Entry, parentOf } from './layer.ts';
import type { Difference } from './listing.ts';

const MAX_ADDITIONS = 100_000;
const MAX_PATHS_BYTES = 8 * MIB;
const SPARE_BYTES = 64 * MIB;

/**
 * Leaves out the additions that are too many, and last those in the image's own folders. Changes to the image's files
 * all stay, so that nothing protected goes unseen with a removed folder.
 */
export function withinCount(differences: Difference[]): Difference[] {
  const added = differences.filter(({ before }) => !before);
  const paths = new Set(added.map(({ path }) => path));
  const isNested = ({ path }: Difference) => paths.has(parentOf(path));
  const taken = new Set<Difference>();
  let bytes = 0;
  for (const difference of [...added.filter((one) => !isNested(one)), ...added.filter(isNested)]) {
    bytes += difference.path.length;
    if (taken.size === MAX_ADDITIONS || bytes > MAX_PATHS_BYTES) break;
    taken.add(difference);
  }
  return differences.filter((difference) => difference.before || taken.has(difference));
}

/**
 * The files whose content is not copied. Sparse files and hard links come to more than the disk that they took, so
 * they go first. A link is never among them, since no link can be made without a destination.
 */
export function tooLargeToCopy(differences: Difference[], diskBytes: number): Entry[] {
  const inodes = new Set<string>();
  const files: { entry: Entry; unstored: number }[] = [];
  let used = 0;
  for (const { after, entry, stored } of differences) {
    if (after !== 'file' || !entry || !stored) continue;
    const bytes = inodes.has(stored.inode) ? 0 : stored.bytes;
    inodes.add(stored.inode);
    used += bytes;
    files.push({ entry, unstored: Math.max(0, entry.size - bytes) });
  }
  let room = 2 * Math.min(used, diskBytes) + SPARE_BYTES;
  const left: Entry[] = [];
  for (const { entry } of files.sort((a, b) => a.unstored - b.unstored || a.entry.size - b.entry.size)) {
    if (entry.size > Math.min(room, MAX_FILE_BYTES)) left.push(entry);
    else room -= entry.size;
  }
  return left;
}
