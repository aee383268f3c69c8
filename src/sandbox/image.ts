import { chmod, readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { unpackSystem } from '../archives/system.ts';
import { messageOf } from '../contract/errors.ts';
import { buildOnce } from '../files/build-once.ts';
import { digestOf, hexOf } from '../files/digest.ts';

/** The folder that holds an image's root file system. A tar is unpacked the first time, and again if it changes. */
export async function imageFolder(image: string, cacheDir: string): Promise<string> {
  const path = resolve(image);
  const info = await stat(path).catch(() => undefined);
  if (!info) throw new Error(`the image ${image} does not exist; name a folder, a tar or "host"`);
  if (info.isDirectory()) return path;
  // Every job would otherwise read gigabytes only to learn the name.
  const name = hexOf(digestOf(JSON.stringify([path, info.size, info.mtimeMs, info.ino])));
  return buildOnce(join(cacheDir, name), (draft) => unpack(path, draft)).catch((error) => {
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
    await unpack(file, draft);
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

async function unpack(file: string, dir: string): Promise<void> {
  await unpackSystem(file, dir);
  await makeReadable(dir);
}
