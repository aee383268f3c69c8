import { existsSync } from 'node:fs';
import { lstat, readdir, realpath, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { TrainplaneError } from '../contract/errors.ts';
import { isWithin } from './paths.ts';

export interface ListedFile {
  /** Relative to the root, with forward slashes. */
  path: string;
  size: number;
}

interface Listing {
  root: string;
  /** The folders to list, relative to the root. Links must stay inside them. Missing ones are passed over. */
  folders: string[];
  /** For data that its owner sends on purpose, where links into a download cache are usual. */
  linksMayLeave?: boolean;
  skip?: (path: string, isFolder: boolean) => boolean;
}

const LITTER = /^(\.git|__pycache__|\.DS_Store|Thumbs\.db|\.ipynb_checkpoints|\.(mypy|ruff|pytest)_cache|.*\.pyc)$/;

/** The files worth shipping below some folders: no caches, no version control, no virtual environments. */
export async function listFiles({ root, folders, linksMayLeave, skip }: Listing): Promise<ListedFile[]> {
  const realRoot = await realpath(root);
  const bounds = folders.map((folder) => join(realRoot, folder));
  const files: ListedFile[] = [];

  const visit = async (path: string, ancestors: string[]): Promise<void> => {
    const location = join(root, path);
    const info = await stat(location).catch(() => undefined);
    const isFolder = info?.isDirectory() ?? false;
    if (isLitter(posix.basename(path)) || skip?.(path, isFolder)) return;
    if (isFolder && path !== '.' && isVirtualEnvironment(location)) return;
    if (!info && path.includes('\uFFFD'))
      throw new TrainplaneError('invalid_input', `The name of ${location} is not UTF-8. Rename it.`);
    if (!info) throw badLink(location, 'points to nothing');

    const target = isFolder || (await lstat(location)).isSymbolicLink() ? await realpath(location) : undefined;
    if (target && !linksMayLeave && !bounds.some((bound) => isWithin(target, bound))) {
      throw badLink(location, `points outside ${folders.map((folder) => join(root, folder)).join(', ')}`);
    }
    if (info.isFile()) files.push({ path, size: info.size });
    if (!isFolder || !target) return;
    if (ancestors.includes(target)) throw badLink(location, 'points to a folder that contains it');
    for (const name of (await readdir(location)).sort()) await visit(posix.join(path, name), [...ancestors, target]);
  };

  for (const folder of folders) if (existsSync(join(root, folder))) await visit(folder, []);
  return files;
}

export function totalBytes(files: { size: number }[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

export function isLitter(name: string): boolean {
  return LITTER.test(name);
}

export function isVirtualEnvironment(dir: string): boolean {
  return existsSync(join(dir, 'pyvenv.cfg')) || existsSync(join(dir, 'conda-meta'));
}

function badLink(location: string, problem: string): TrainplaneError {
  return new TrainplaneError(
    'invalid_input',
    `${location} is a link that ${problem}. Remove it, or put a copy of what it stands for in its place.`,
  );
}
