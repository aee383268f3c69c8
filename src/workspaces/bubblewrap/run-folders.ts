// The folder in which a provider keeps its workspaces. It names its run, since a killed runner's processes can outlive
// the run's end, and a folder does not count as abandoned until the process that made it is gone.
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryPrefix } from '../../files/abandoned-folders.ts';
import { removeAbandonedFolders } from '../../files/trees.ts';
import { removeOwnFiles } from './own-files.ts';

const markOf = (folder: string, tag: string) => join(folder, `of-${encodeURIComponent(tag)}`);

export async function makeRunFolder(parent: string, tag: string): Promise<string> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  await removeAbandonedFolders(parent);
  const folder = await mkdtemp(temporaryPrefix(parent));
  await writeFile(markOf(folder, tag), '');
  return folder;
}

/** Throws if one is left, so that the caller tries again. */
export async function removeRunFolders(parent: string, tag: string): Promise<void> {
  await removeAbandonedFolders(parent);
  for (const name of await readdir(parent).catch(() => [])) {
    const folder = join(parent, name);
    if (!existsSync(markOf(folder, tag))) continue;
    await removeOwnFiles(folder);
    if (!existsSync(folder)) continue;
    await writeFile(markOf(folder, tag), '');
    throw new Error(`${folder} could not be removed.`);
  }
}
