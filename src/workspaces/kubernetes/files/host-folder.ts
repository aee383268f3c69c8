import { lstat, readdir, readlink, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { TrainplaneError } from '../../../contract/errors.ts';
import { digestOf, digestOfStream, hexOf } from '../../../files/digest.ts';
import { MAX_FILE_BYTES } from './apply.ts';
import { contentOf, type Entry, kindOf, type Layer, toBytes } from './layer.ts';

/** The layer that puts the content of one of this machine's folders in `target`, as root's. */
export async function layerOfFolder(folder: string, target: string, scratchDir: string): Promise<Layer> {
  const entries: Entry[] = [];
  const add = async (dir: string, into: string) => {
    for (const name of (await readdir(dir)).sort()) {
      const [path, inside] = [join(dir, name), posix.join(into, name)];
      const { mode, size, mtimeMs } = await lstat(path);
      const kind = kindOf(mode);
      if (!kind || size > MAX_FILE_BYTES)
        throw new TrainplaneError('invalid_input', `${path} is not a folder, a link or a file under 4 GiB. Remove it.`);
      const entry = { path: toBytes(inside), mode, uid: 0, gid: 0, mtime: Math.floor(mtimeMs / 1000), size: 0 };
      if (kind === 'folder') {
        entries.push(entry);
        await add(path, inside);
        continue;
      }
      const file = kind === 'link' ? await spoolLink(path, scratchDir) : path;
      entries.push({ ...entry, size, source: { file, offset: 0 } });
    }
  };
  await add(folder, target);
  return { removed: [], entries };
}

/** It depends on paths, modes and bytes, and not on times. */
export async function digestOfLayer({ entries }: Layer): Promise<string> {
  const listing = [];
  for (const entry of entries) listing.push([entry.path, entry.mode, await digestOfStream(contentOf(entry))]);
  return digestOf(JSON.stringify(listing));
}

async function spoolLink(link: string, scratchDir: string): Promise<string> {
  const file = join(scratchDir, `link-${hexOf(digestOf(link))}`);
  await writeFile(file, await readlink(link, 'buffer'));
  return file;
}
