// A policy can make folders that are unreadable, or nested deeper than a path can name. The system's own tools cope.
import { execFile } from 'node:child_process';
import { KIB } from '../../contract/limits.ts';
import { SYSTEM_PATH } from '../../isolation/process-tree.ts';

/** Empty files take no blocks, but a disk has only so many. ext4 has one for this many bytes. */
export const BYTES_PER_FILE = 16 * KIB;

export async function diskUseOf(dir: string): Promise<number> {
  const [kib, files] = (await asOwner('du -sk -- "$1"; du -s --inodes --count-links -- "$1"', dir)).split('\n');
  const amount = (line = '') => Number.parseInt(line, 10) || 0;
  return Math.max(amount(kib) * KIB, amount(files) * BYTES_PER_FILE);
}

export async function removeOwnFiles(dir: string): Promise<void> {
  await asOwner('rm -rf -- "$1"', dir);
}

/** What marks a file of a lower layer as removed. Any user may make one. */
export async function makeWhiteout(path: string): Promise<void> {
  await asOwner('mknod -- "$1" c 0 0', path);
}

/** In a user namespace, an ordinary user's own files are open to them whatever their modes. */
function asOwner(script: string, path: string): Promise<string> {
  const prefix = process.getuid?.() === 0 ? [] : ['unshare', '--user', '--map-root-user'];
  const [program = '', ...args] = [...prefix, 'sh', '-c', `exec 2>/dev/null; ${script}`, 'sh', path];
  // `du` fails whenever a file goes while it counts, and its total is still good.
  return new Promise((resolve) => execFile(program, args, { env: { PATH: SYSTEM_PATH } }, (_, out) => resolve(out)));
}
