import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { INSTALL_ROOT } from '../../../installation/installation.ts';

/** The sources of one package below python/tuneplane, by paths that start with its name. */
export async function packageFiles(name: string, encoding: BufferEncoding): Promise<Record<string, string>> {
  const dir = join(INSTALL_ROOT, 'python', 'tuneplane', name);
  const files = (await readdir(dir)).filter((file) => file.endsWith('.py'));
  const read = async (file: string) => [`${name}/${file}`, await readFile(join(dir, file), encoding)];
  return Object.fromEntries(await Promise.all(files.map(read)));
}
