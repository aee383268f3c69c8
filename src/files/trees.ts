import { constants, lchownSync } from 'node:fs';
import { chmod, copyFile, lstat, mkdir, mkdtemp, readdir, readlink, rm, symlink, utimes } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative } from 'node:path';
import { errnoOf } from '../contract/errors.ts';
import { abandonedFolders, temporaryPrefix } from './abandoned-folders.ts';
import { isWithin } from './paths.ts';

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
    // A trip to the thread pool would cost more than the call.
    if (entry.isDirectory()) await chownTree(path, owner);
    else lchownSync(path, owner.uid, owner.gid);
  }
  lchownSync(dir, owner.uid, owner.gid);
}

export async function withTemporaryFolder<Result>(
  parent: string,
  use: (dir: string) => Promise<Result>,
): Promise<Result> {
  await mkdir(parent, { recursive: true });
  await removeAbandonedFolders(parent);
  const dir = await mkdtemp(temporaryPrefix(parent));
  try {
    return await use(dir);
  } finally {
    await removeTree(dir);
  }
}

export async function removeAbandonedFolders(parent: string): Promise<void> {
  await Promise.allSettled((await abandonedFolders(parent)).map(removeTree));
}

async function unlockFolders(dir: string): Promise<void> {
  try {
    if (!(await lstat(dir)).isDirectory()) return;
    await chmod(dir, 0o700);
    for (const entry of await readdir(dir, { withFileTypes: true })) {
      if (entry.isDirectory()) await unlockFolders(join(dir, entry.name));
    }
  } catch (error) {
    // A removal that has failed in one folder still goes on in the others.
    if (errnoOf(error) !== 'ENOENT') throw error;
  }
}

/**
 * Copies files, folders and links, sharing blocks where the file system can. No link is followed, and one that points
 * into `source` by an absolute path comes to point into the copy.
 */
export async function copyTree(source: string, target: string, folder = '.'): Promise<void> {
  await mkdir(join(target, folder), { recursive: true });
  for (const entry of await readdir(join(source, folder), { withFileTypes: true })) {
    const [from, to] = [join(source, folder, entry.name), join(target, folder, entry.name)];
    if (entry.isDirectory()) await copyTree(source, target, join(folder, entry.name));
    if (entry.isFile()) await copyFile(from, to, constants.COPYFILE_FICLONE);
    if (entry.isSymbolicLink()) {
      const link = await readlink(from);
      await symlink(isAbsolute(link) && isWithin(link, source) ? relative(dirname(from), link) || '.' : link, to);
    }
    // Trainers find the latest checkpoint by its time.
    const { atime, mtime } = await lstat(from);
    if (entry.isDirectory() || entry.isFile()) await utimes(to, atime, mtime);
  }
}
