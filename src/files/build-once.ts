import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import { withTemporaryFolder } from './trees.ts';

/**
 * Makes a cached folder unless it exists. Of processes that race, one builds while the others wait, and the folder
 * appears whole or not at all.
 */
export async function buildOnce(dir: string, build: (draft: string) => Promise<void>): Promise<string> {
  if (existsSync(dir)) return dir;
  await mkdir(dirname(dir), { recursive: true });
  const unlock = await lock(dir, {
    realpath: false,
    retries: { forever: true, minTimeout: 50, maxTimeout: 500 },
    // Losing the lock costs only a second build: the rename below still publishes one whole folder.
    onCompromised: () => {},
  });
  try {
    if (existsSync(dir)) return dir;
    await withTemporaryFolder(dirname(dir), async (parent) => {
      const draft = `${parent}/draft`;
      await mkdir(draft);
      await build(draft);
      await rename(draft, dir).catch((error) => (existsSync(dir) ? undefined : Promise.reject(error)));
    });
    return dir;
  } finally {
    await unlock().catch(() => {});
  }
}
