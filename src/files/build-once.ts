import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { withLock } from './lock.ts';
import { withTemporaryFolder } from './trees.ts';

/**
 * Makes a cached folder unless it exists. Of processes that race, one builds while the others wait, and the folder
 * appears whole or not at all.
 */
export async function buildOnce(dir: string, build: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(dir)) return dir;
  // Losing the lock costs only a second build: the rename still publishes one whole folder.
  await withLock(dir, async () => {
    if (existsSync(dir)) return;
    await withTemporaryFolder(dirname(dir), async (parent) => {
      const draft = `${parent}/draft`;
      await mkdir(draft);
      await build(draft);
      await rename(draft, dir).catch((error) => (existsSync(dir) ? undefined : Promise.reject(error)));
    });
  });
  return dir;
}
