import { readdir, rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { removeTree } from '../../files/trees.ts';
import { hasVariable, listProcesses } from '../../isolation/process-table.ts';
import { note } from '../output/result.ts';
import { withProgress } from './step.ts';

const EARLIER = '.earlier-';

/** A confined job has the earlier build mounted, and so goes on reading it under its new name. */
export async function replaceBuild(dir: string, next: string): Promise<void> {
  await rename(dir, `${dir}${EARLIER}${Date.now()}`);
  await rename(next, dir);
}

/** They stay while any process of this machine runs in the runtime. */
export async function removeEarlierBuilds(dir: string): Promise<void> {
  const earlier = (await readdir(dirname(dir))).filter((name) => name.startsWith(basename(dir) + EARLIER));
  if (earlier.length === 0) return;
  if (listProcesses().some(({ pid }) => hasVariable(pid, `VIRTUAL_ENV=${dir}\0`)))
    return note('A job is using the runtime, so its earlier build stays. Run this command again later to remove that.');
  for (const name of earlier)
    await withProgress('Removing the earlier build', () => removeTree(join(dirname(dir), name)));
}
