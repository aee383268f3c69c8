import { chmod, lchown, mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

/** Removes a folder that a job may have filled: links are not followed, and read-only folders do not stop it. */
export async function removeTree(dir: string): Promise<void> {
  try {
    await rm(dir, { recursive: true, force: true });
  } catch {
    await unlockFolders(dir);
    await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

export async function chownTree(dir: string, owner: { uid: number; gid: number }): Promise<void> {
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name);
    await (entry.isDirectory() ? chownTree(path, owner) : lchown(path, owner.uid, owner.gid));
  }
  await lchown(dir, owner.uid, owner.gid);
}

export async function withTemporaryFolder<Result>(
  parent: string,
  use: (dir: string) => Promise<Result>,
): Promise<Result> {
  await mkdir(parent, { recursive: true });
  const dir = await mkdtemp(join(parent, 'trainplane-'));
  try {
    return await use(dir);
  } finally {
    await removeTree(dir);
  }
}

async function unlockFolders(dir: string): Promise<void> {
  await chmod(dir, 0o700);
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlockFolders(join(dir, entry.name));
  }
}
