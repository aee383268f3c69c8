// Beside each capsule lies a file whose time says when a run was last given it, by any replica.
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { withTemporaryFolder } from '../files/trees.ts';

const CAPSULE_NAME = /^\d.*-[0-9a-f]{16}$/;

export function capsulesDir(storageRoot: string): string {
  return join(storageRoot, 'capsules');
}

export async function markUsed(capsule: string): Promise<void> {
  await mkdir(dirname(capsule), { recursive: true });
  await writeFile(`${capsule}.used`, '\n');
}

/** Removes the capsules that no run has been given since `cutoff`, in epoch ms. */
export async function pruneCapsules(storageRoot: string, cutoff: number): Promise<void> {
  const dir = capsulesDir(storageRoot);
  for (const name of await readdir(dir).catch(() => [])) {
    const capsule = join(dir, name);
    if (!CAPSULE_NAME.test(name) || (await isUsedSince(capsule, cutoff))) continue;
    await withTemporaryFolder(dir, async (bin) => {
      const aside = join(bin, name);
      // Another replica may be pruning too, or may have handed it out just now, and then builds it again if it must.
      await rename(capsule, aside).catch(() => {});
      if (await isUsedSince(capsule, cutoff)) await rename(aside, capsule).catch(() => {});
      else await rm(`${capsule}.used`, { force: true });
    });
  }
}

/** The first release marked nothing, so any run that is live now may have a capsule that has no mark. */
async function isUsedSince(capsule: string, cutoff: number): Promise<boolean> {
  const mark = await stat(`${capsule}.used`).catch(() => undefined);
  if (!mark) await markUsed(capsule);
  return !mark || mark.mtimeMs >= cutoff;
}
