import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';

const FILES_AT_ONCE = 64;

/** The size of the files below a folder. Links are not followed, and what is gone or unreadable counts as nothing. */
export async function bytesOfTree(dir: string): Promise<number> {
  const entries = await readdir(dir, { withFileTypes: true }).catch(() => []);
  const files = entries.filter((entry) => entry.isFile()).map(({ name }) => join(dir, name));
  let bytes = 0;
  for (let next = 0; next < files.length; next += FILES_AT_ONCE)
    for (const size of await Promise.all(files.slice(next, next + FILES_AT_ONCE).map(bytesOfFile))) bytes += size;
  for (const entry of entries) if (entry.isDirectory()) bytes += await bytesOfTree(join(dir, entry.name));
  return bytes;
}

export async function bytesOfFile(path: string): Promise<number> {
  return (await lstat(path).catch(() => undefined))?.size ?? 0;
}
