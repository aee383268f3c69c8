// A folder read as an image or as a build's context. Unlike in a push, its modes and links are part of its content.
import { constants, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { chmod, copyFile, link, lutimes, mkdir, readdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { SAFE_MODE_BITS } from '../../archives/system.ts';
import { digestOf, digestOfFile } from '../../files/digest.ts';

export interface TreeEntry {
  /** Relative to the root, which is ".". */
  path: string;
  info: Stats;
  destination?: string;
}

/** Files, links and folders, each folder before what it holds. The folders in `hollow` are listed as empty. */
export async function listTree(root: string, hollow: string[] = []): Promise<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  const visit = async (path: string): Promise<void> => {
    const info = lstatSync(join(root, path));
    if (info.isSymbolicLink()) entries.push({ path, info, destination: readlinkSync(join(root, path)) });
    if (info.isFile() || info.isDirectory()) entries.push({ path, info });
    if (!info.isDirectory() || hollow.includes(path)) return;
    for (const name of (await readdir(join(root, path))).sort()) await visit(join(path, name));
  };
  await visit('.');
  return entries;
}

/** It covers paths, modes, links and bytes, but not times. */
export async function digestOfTree(root: string, entries: TreeEntry[]): Promise<string> {
  const listing: unknown[] = [];
  for (const { path, info, destination } of entries)
    listing.push([path, info.mode, info.isFile() ? await digestOfFile(join(root, path)) : destination]);
  return digestOf(JSON.stringify(listing));
}

export async function copyEntries(root: string, entries: TreeEntry[], target: string): Promise<void> {
  const copies = new Map<string, string>();
  for (const { path, info, destination } of entries) {
    const to = join(target, path);
    const inode = `${info.dev}:${info.ino}`;
    const earlier = info.nlink > 1 && copies.get(inode);
    if (info.isDirectory()) await mkdir(to, { recursive: true });
    else if (destination) await symlink(destination, to);
    else if (earlier) await link(earlier, to);
    else {
      await copyFile(join(root, path), to, constants.COPYFILE_FICLONE);
      copies.set(inode, to);
    }
  }
  // A folder's mode and time are set after those of its content, since it may be read-only.
  for (const { path, info, destination } of entries.toReversed()) {
    if (!destination) await chmod(join(target, path), info.mode & SAFE_MODE_BITS);
    await lutimes(join(target, path), info.atime, info.mtime);
  }
}
