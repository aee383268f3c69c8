import { chmod, mkdir, readdir, stat, symlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { extract, type ReadEntry } from 'tar';
import { ratioGuard } from '../archives/inflate.ts';
import { entryGuard } from '../archives/rules.ts';
import { messageOf } from '../contract/errors.ts';
import { MAX_SYSTEM_ARCHIVE_ENTRIES } from '../contract/limits.ts';
import { buildOnce } from '../files/build-once.ts';
import { digestOf, hexOf } from '../files/digest.ts';
import { isWithin, resolveLinks } from '../files/paths.ts';

/** The folder that holds an image's root file system. A tar is unpacked the first time, and again if it changes. */
export async function imageFolder(image: string, cacheDir: string): Promise<string> {
  const path = resolve(image);
  const info = await stat(path).catch(() => undefined);
  if (!info) throw new Error(`the image ${image} does not exist; name a folder, a tar or "host"`);
  if (info.isDirectory()) return path;
  // Every job would otherwise read gigabytes only to learn the name.
  const name = hexOf(digestOf(JSON.stringify([path, info.size, info.mtimeMs, info.ino])));
  return buildOnce(join(cacheDir, name), (draft) => unpack(path, resolveLinks(draft))).catch((error) => {
    throw new Error(`the image ${image} cannot be unpacked (${messageOf(error)})`, { cause: error });
  });
}

/** The folder that holds an OCI image's file system. `exportTo` writes that as a tar, and is called once for each id. */
export function exportedImageFolder(
  cacheDir: string,
  id: string,
  exportTo: (file: string) => Promise<void>,
): Promise<string> {
  return buildOnce(join(cacheDir, hexOf(digestOf(id))), async (draft) => {
    const file = `${draft}.tar`;
    await exportTo(file);
    await unpack(file, resolveLinks(draft));
  });
}

/** Lets the sandbox's user read a tree of ours, whatever the umask was. It also clears set-uid bits. */
export async function makeReadable(dir: string): Promise<void> {
  await chmod(dir, 0o755);
  for (const entry of await readdir(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) await makeReadable(path);
    if (entry.isFile()) await chmod(path, (await stat(path)).mode & 0o100 ? 0o755 : 0o644);
  }
}

/** A root file system is full of absolute links. They are made last, so that nothing is written through one. */
async function unpack(file: string, dir: string): Promise<void> {
  const links: { path: string; destination: string }[] = [];
  const requireWithinLimits = entryGuard({ maxEntries: MAX_SYSTEM_ARCHIVE_ENTRIES }, await ratioGuard(file, 'it'));
  let refusal: unknown;
  await extract({
    file,
    cwd: dir,
    strict: true,
    preserveOwner: false,
    maxDecompressionRatio: Number.POSITIVE_INFINITY,
    filter: (path, entry) => {
      const { type, linkpath = '' } = entry as ReadEntry;
      try {
        if (!refusal) requireWithinLimits(entry as ReadEntry);
      } catch (error) {
        refusal = error;
      }
      if (refusal) return false;
      if (type === 'SymbolicLink') links.push({ path: join(dir, path), destination: linkpath });
      return ['File', 'OldFile', 'ContiguousFile', 'Directory', 'Link'].includes(type);
    },
  });
  if (refusal) throw refusal;
  for (const { path, destination } of links) {
    if (!isWithin(resolveLinks(dirname(path)), dir)) throw new Error('one of its links would be made outside it');
    await mkdir(dirname(path), { recursive: true });
    await symlink(destination, path);
  }
  await makeReadable(dir);
}
