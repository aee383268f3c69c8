import { posix } from 'node:path';
import { PLUGIN_FOLDER } from './plugin-entry.ts';

/** What Gym starts in a harness that is a folder. */
export const HARNESS_PROGRAM = 'app.py';

/**
 * The manifest's `harness` as a tidy path, or undefined if it names a published plugin. `plugin/loop` could be
 * either, and is a path unless it has a version.
 */
export function harnessPath(harness: string): string | undefined {
  const slashed = harness.replaceAll('\\', '/').replace(/^\.\//, '');
  if (!slashed.startsWith(`${PLUGIN_FOLDER}/`) || slashed.includes('@')) return undefined;
  return posix.normalize(slashed).replace(/\/$/, '');
}
