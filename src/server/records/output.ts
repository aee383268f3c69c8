// A job wrote these files and may still be writing them, so nothing here follows a link.
import { constants, existsSync, type ReadStream } from 'node:fs';
import { lstat, open, readdir, readlink, realpath } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { OutputFile } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { isWithin } from '../../files/paths.ts';

export async function listOutput(outDir: string, folder = ''): Promise<OutputFile[]> {
  const files: OutputFile[] = [];
  const unreadable = (path: string): OutputFile => ({ path, size: 0, executable: false, unreadable: true });
  const names = await readdir(join(outDir, folder)).catch(() => undefined);
  if (!names) return folder ? [unreadable(folder)] : [];
  for (const name of names.sort()) {
    const path = posix.join(folder, name);
    const info = await lstat(join(outDir, path)).catch(() => undefined);
    if (!info) files.push(unreadable(path));
    if (info?.isDirectory()) for (const file of await listOutput(outDir, path)) files.push(file);
    if (info?.isFile()) files.push({ path, size: info.size, executable: Boolean(info.mode & 0o100) });
    if (info?.isSymbolicLink())
      files.push({ path, size: 0, executable: false, link: await readlink(join(outDir, path)) });
  }
  return files;
}

export async function openOutputFile(outDir: string, path: string): Promise<ReadStream> {
  const wanted = join(outDir, path);
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const file = isWithin(wanted, outDir) ? await open(wanted, flags).catch(() => undefined) : undefined;
  if (file) {
    // Asking the open file where it is leaves no moment in which a folder on the way could be swapped for a link.
    const opened = await (existsSync('/proc/self/fd') ? readlink(`/proc/self/fd/${file.fd}`) : realpath(wanted));
    if (opened === wanted && (await file.stat()).isFile()) return file.createReadStream();
    await file.close();
  }
  throw new TrainplaneError('not_found', `The run's output has no plain file "${path}".`);
}
