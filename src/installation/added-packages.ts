import { existsSync, readlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readJsonFile } from '../files/json-file.ts';

/** Where a runtime keeps what `--with` added. `current` is a link to one of the folders in `layers`. */
export function addedLayout(runtimeDir: string) {
  return { current: join(runtimeDir, 'added'), layers: join(runtimeDir, 'layers') };
}

export const ADDED_RECORD = 'added.json';

/** Each part is by the package's name. */
export interface AddedRecord {
  /** As they were written. */
  requirements: Record<string, string>;
  /** Of everything in the layer. */
  versions: Record<string, string>;
  /** The runtime's own versions of the packages that the layer has too. */
  shadowed: Record<string, string>;
}

export type Added = AddedRecord & { layer?: string };

export function readAdded(runtimeDir: string): Added {
  const { current } = addedLayout(runtimeDir);
  if (!existsSync(join(current, ADDED_RECORD))) return { requirements: {}, versions: {}, shadowed: {} };
  const layer = resolve(runtimeDir, readlinkSync(current));
  return { ...(readJsonFile(join(layer, ADDED_RECORD)) as AddedRecord), layer };
}

/** The packages whose versions are shown, and recorded in a run. */
export function notableAmong({ requirements, shadowed }: AddedRecord): string[] {
  return Object.keys({ ...requirements, ...shadowed });
}
