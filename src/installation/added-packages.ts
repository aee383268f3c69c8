import { join } from 'node:path';
import { readJsonFile } from '../files/json-file.ts';

/** Where a runtime keeps what `--with` added. `current` is a link to one of the folders in `layers`. */
export function addedLayout(runtimeDir: string) {
  const current = join(runtimeDir, 'added');
  return { current, layers: join(runtimeDir, 'layers'), bin: join(current, 'bin') };
}

export const ADDED_RECORD = 'requirements.json';

/** The requirements that were added to a runtime, as they were written, by the package's name. */
export function readAdded(runtimeDir: string): Record<string, string> {
  return readJsonFile(join(addedLayout(runtimeDir).current, ADDED_RECORD)) ?? {};
}
