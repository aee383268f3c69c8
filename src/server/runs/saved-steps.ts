import { lstatSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { JobSpec } from '../../contract/job-spec.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { resolveLinks } from '../../files/paths.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';

export interface SavedSteps {
  /** False for a script of one's own, which is only guessed to save as `checkpoint-N`. */
  isLayoutKnown: boolean;
  begun: number[];
  /** Those whose last file has been written. */
  whole: number[];
}

export async function savedStepsOf(storageRoot: string, { run_id, recipe }: JobSpec): Promise<SavedSteps> {
  const layout = RECIPES.find(({ name }) => name === recipe.name)?.checkpoints;
  const { folder, prefix } = layout ?? { folder: '.', prefix: 'checkpoint-' };
  const dir = join(runLayout(storageRoot, run_id).out, folder);
  const names = resolveLinks(dir) === dir ? await readdir(dir).catch(() => []) : [];
  const begun = names
    .flatMap((name) => (name.startsWith(prefix) && /^\d+$/.exec(name.slice(prefix.length))) || [])
    .map(Number)
    .sort((a, b) => a - b);
  const whole = begun.filter((step) => !layout || hasContent(join(dir, `${prefix}${step}`, layout.marker)));
  return { isLayoutKnown: Boolean(layout), begun, whole };
}

/** The job made this path, so no link in it is followed. */
function hasContent(path: string): boolean {
  try {
    return resolveLinks(path) === path && lstatSync(path).size > 0;
  } catch {
    return false;
  }
}
