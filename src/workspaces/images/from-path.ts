import { existsSync, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { unpackSystem } from '../../archives/system.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { digestOfFile } from '../../files/digest.ts';
import { isWithin, resolveLinks } from '../../files/paths.ts';
import { cachedImage } from './cache.ts';
import type { ImageCache, RootFileSystem } from './root-file-system.ts';
import { copyEntries, digestOfTree, listTree } from './tree.ts';

/** A folder that was used with chroot may still have these mounted. */
const KERNEL_FOLDERS = ['dev', 'proc', 'sys'];

/** Every job would read gigabytes if the cache went by content, so it goes by what `stat` says. */
const stampOf = ({ size, mtimeMs, ctimeMs, ino }: Stats) => [size, mtimeMs, ctimeMs, ino];

export async function fromPath(path: string, cache: ImageCache): Promise<RootFileSystem> {
  const info = await stat(path).catch(() => undefined);
  if (!info) throw badImage(path, "does not exist on the job's machine. Name a folder, a tar or an OCI image.");
  return info.isDirectory() ? fromFolder(path, cache) : fromTar(path, info, cache);
}

async function fromFolder(path: string, cache: ImageCache): Promise<RootFileSystem> {
  const root = resolveLinks(path);
  if (isWithin(resolveLinks(cache.dir), root))
    throw badImage(path, `holds ${cache.dir}, where it would be copied to. Name another folder, or "host".`);
  const entries = await listTree(root, KERNEL_FOLDERS).catch((error) => {
    throw badImage(path, `cannot be read (${messageOf(error)}). Let the server's user read it, or name a tar of it.`);
  });
  return cachedImage(cache, {
    label: path,
    key: entries.map((entry) => [entry.path, stampOf(entry.info)]),
    fill: async (folder) => {
      cache.onNotice(`Copying the image ${path}`);
      await copyEntries(root, entries, folder);
      return { digest: await digestOfTree(root, entries), env: {} };
    },
  });
}

function fromTar(path: string, info: Stats, cache: ImageCache): Promise<RootFileSystem> {
  return cachedImage(cache, {
    label: path,
    key: [path, stampOf(info)],
    fill: async (folder) => {
      cache.onNotice(`Unpacking the image ${path}`);
      await unpackSystem(path, folder);
      const holds = (name: string) => existsSync(join(folder, name));
      if ((holds('manifest.json') || holds('oci-layout')) && !holds('etc'))
        throw badImage(
          path,
          'holds layers, as "docker save" writes. Use "docker export", or load it and give its name.',
        );
      return { digest: await digestOfFile(path), env: {} };
    },
  });
}

function badImage(path: string, problem: string): TrainplaneError {
  return new TrainplaneError('invalid_input', `The image ${path} ${problem}`);
}
