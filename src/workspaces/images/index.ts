import { isAbsolute } from 'node:path';
import type { ImageSource } from '../provider.ts';
import { fromDockerfile, fromRegistry } from './from-builder.ts';
import { fromPath } from './from-path.ts';
import type { ImageCache, RootFileSystem } from './root-file-system.ts';

export { basesOf } from './bases.ts';
export { findBuilder } from './builders.ts';

/** Fetches, builds and unpacks an image unless the cache has it. Whatever goes wrong is a `TrainplaneError`. */
export function rootFileSystemOf(source: ImageSource, cache: ImageCache): Promise<RootFileSystem> {
  if ('context' in source) return fromDockerfile(source, cache);
  return isAbsolute(source.name) ? fromPath(source.name, cache) : fromRegistry(source.name, cache);
}
