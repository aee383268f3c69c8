// A backup packs the archives and packages that its snapshot names, so none may be deleted while it runs.
import { mkdir, mkdtemp, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryPrefix } from '../../files/abandoned-folders.ts';
import { removeAbandonedFolders, removeTree } from '../../files/trees.ts';

/** A backup that was killed on another machine cannot be told from one that still runs. */
const LONGEST_BACKUP_MS = 86_400_000;

/** A full or read-only disk takes no mark, and must not prevent the backup. */
export async function whileBackingUp<Result>(shared: string, work: () => Promise<Result>): Promise<Result> {
  const mark = await mkdir(marksIn(shared), { recursive: true })
    .then(() => mkdtemp(temporaryPrefix(marksIn(shared))))
    .catch(() => undefined);
  try {
    return await work();
  } finally {
    if (mark) await removeTree(mark);
  }
}

export async function isBackingUp(shared: string): Promise<boolean> {
  await removeAbandonedFolders(marksIn(shared));
  for (const name of await readdir(marksIn(shared)).catch(() => [])) {
    const mark = await stat(join(marksIn(shared), name)).catch(() => undefined);
    if (mark && mark.mtimeMs > Date.now() - LONGEST_BACKUP_MS) return true;
  }
  return false;
}

function marksIn(shared: string): string {
  return join(shared, 'backups-under-way');
}
