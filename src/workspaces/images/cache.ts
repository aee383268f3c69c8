import { chmod, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { buildOnceFor } from '../../files/cache-use.ts';
import { digestOf, hexOf } from '../../files/digest.ts';
import { chownTree } from '../../files/trees.ts';
import type { ImageCache, RootFileSystem } from './root-file-system.ts';

export type ImageFacts = Omit<RootFileSystem, 'folder'>;

interface CacheEntry {
  /** How messages name the image. */
  label: string;
  /** Everything that decides the image's content. */
  key: unknown;
  /** Fills the empty `folder`. It may keep temporary files in `scratch`. */
  fill(folder: string, scratch: string): Promise<ImageFacts>;
}

export async function cachedImage(
  { dir, owner, usedBy }: ImageCache,
  { label, key, fill }: CacheEntry,
): Promise<RootFileSystem> {
  const name = hexOf(digestOf(JSON.stringify([key, owner?.uid, owner?.gid])));
  const entry = await buildOnceFor(usedBy, join(dir, name), async (draft) => {
    const [folder, scratch] = [join(draft, 'root'), `${draft}.scratch`];
    await Promise.all([mkdir(folder), mkdir(scratch), chmod(draft, 0o755)]);
    await writeFile(join(draft, 'image.json'), JSON.stringify(await fill(folder, scratch)));
    if (owner) await chownTree(folder, owner);
  }).catch((error) => {
    if (error instanceof TrainplaneError && error.code !== 'too_large') throw error;
    const advice = `Check that it is a whole, readable root file system, and that ${dir} has room.`;
    const message = `The image ${label} cannot be unpacked (${messageOf(error)}). ${advice}`;
    throw new TrainplaneError('invalid_input', message, { cause: error });
  });
  return { ...JSON.parse(await readFile(join(entry, 'image.json'), 'utf8')), folder: join(entry, 'root') };
}
