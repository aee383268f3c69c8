import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { KIB } from '../contract/limits.ts';
import { isAtOrBelow, isCache } from './protection.ts';
import type { Change, Snapshot } from './provider.ts';

const MAX_FILES = 200;
const MAX_FILE_BYTES = 512 * KIB;
const MAX_READ_BYTES = 4096 * KIB;
const MAX_DIFF_CHARACTERS = 256 * KIB;
/** Comparing takes time that grows with the square of this, on the thread that serves every episode. */
const MAX_CHANGED_LINES = 1000;
const MAX_LINES = 20_000;

/** What changed below `workdir`, as `git apply` reads it. Whatever is too large to show is named. */
export async function diffOf(snapshot: Snapshot, workdir: string): Promise<string> {
  const files = snapshot.changes.filter(
    ({ path, before, after }) =>
      isAtOrBelow(path, workdir) && !isCache(path) && (hasContent(before) || hasContent(after)),
  );
  // An installed package must not crowd out the edit that matters.
  files.sort((a, b) => Number(!a.before) - Number(!b.before) || a.path.length - b.path.length);
  let diff = '';
  const budget = { bytes: MAX_READ_BYTES };
  for (const change of files.slice(0, MAX_FILES)) {
    const name = posix.relative(workdir, change.path);
    const patch = budget.bytes > 0 ? await patchOf(snapshot, change, name, budget) : tooLarge(name);
    diff += diff.length + patch.length <= MAX_DIFF_CHARACTERS ? patch : tooLarge(name);
  }
  return files.length > MAX_FILES ? `${diff}${files.length - MAX_FILES} more files differ\n` : diff;
}

async function patchOf(snapshot: Snapshot, change: Change, name: string, budget: { bytes: number }): Promise<string> {
  const read = (side: 'before' | 'after') =>
    hasContent(change[side]) ? snapshot.read(side, change.path, MAX_FILE_BYTES + 1) : undefined;
  const [before, after] = [await read('before'), await read('after')];
  const sides = [before ?? Buffer.alloc(0), after ?? Buffer.alloc(0)];
  for (const { length } of sides) budget.bytes -= length;
  if (sides.some(({ length }) => length > MAX_FILE_BYTES)) return tooLarge(name);
  if (before && after?.equals(before)) return '';
  const [from, to] = [before ? `a/${name}` : '/dev/null', after ? `b/${name}` : '/dev/null'];
  if (sides.some((side) => side.includes(0) || !isUtf8(side))) return `Binary files ${from} and ${to} differ\n`;
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  const [old = '', now = ''] = sides.map(String);
  if ([old, now].some((text) => text.split('\n', MAX_LINES).length === MAX_LINES)) return tooLarge(name);
  return createTwoFilesPatch(from, to, old, now, undefined, undefined, options) ?? tooLarge(name);
}

const hasContent = (kind: Change['after']) => kind === 'file' || kind === 'link';
const tooLarge = (name: string) => `Files a/${name} and b/${name} differ by too much to show\n`;
