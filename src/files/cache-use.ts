// Several environments may share an entry of a cache. Each leaves a mark beside it, which is named for the
// environment's digest, and whose time says when it last used the entry.

import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { errnoOf } from '../contract/errors.ts';
import { buildOnce } from './build-once.ts';
import { hexOf } from './digest.ts';
import { removeTree, withTemporaryFolder } from './trees.ts';

const MARKS = '.uses';

export interface CacheUse {
  digest: string;
  /** In epoch milliseconds. */
  at: number;
}

/** As `buildOnce`, and notes that the environment with this digest uses the entry. */
export async function buildOnceFor(
  digest: string | undefined,
  entry: string,
  build: (draft: string) => Promise<void>,
): Promise<string> {
  // The mark comes first, so that an eviction that is under way sees it.
  if (digest) await markUse(entry, digest).catch(unlessReadOnly);
  return buildOnce(entry, build);
}

export async function markUse(entry: string, digest: string): Promise<void> {
  await mkdir(marksOf(entry), { recursive: true });
  await writeFile(join(marksOf(entry), hexOf(digest)), '\n');
}

/** Removes the entries that have marks, of which none still counts. An entry with no mark is not ours to judge. */
export async function evictUnused(cacheDir: string, counts: (use: CacheUse) => boolean): Promise<void> {
  for (const name of await readdir(join(cacheDir, MARKS)).catch(() => [])) {
    const entry = join(cacheDir, name);
    const isUnused = async () => {
      const uses = await usesOf(entry);
      return uses.length > 0 && !uses.some(counts);
    };
    if (!(await isUnused())) continue;
    await withTemporaryFolder(cacheDir, async (bin) => {
      const aside = join(bin, name);
      if (existsSync(entry)) await rename(entry, aside);
      // A run that has asked for it just now gets it back, unless it has built another already.
      if (await isUnused()) await removeTree(marksOf(entry));
      else await rename(aside, entry).catch(() => {});
    });
  }
}

/** A cache that was filled beforehand may be read-only. Nothing is evicted from it either. */
function unlessReadOnly(error: unknown): void {
  if (!['EROFS', 'EACCES'].includes(errnoOf(error) ?? '')) throw error;
}

async function usesOf(entry: string): Promise<CacheUse[]> {
  const uses: CacheUse[] = [];
  for (const hex of await readdir(marksOf(entry)).catch(() => [])) {
    const mark = await stat(join(marksOf(entry), hex)).catch(() => undefined);
    if (mark) uses.push({ digest: `sha256:${hex}`, at: mark.mtimeMs });
  }
  return uses;
}

function marksOf(entry: string): string {
  return join(dirname(entry), MARKS, basename(entry));
}
