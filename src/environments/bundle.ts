// A bundle is what a run receives: `<split>.jsonl` with its tasks in one normal form, and under `source/` the files
// that travel with that split. Pushed bundles are stored, so this layout is a stored format.
import type { Split } from '../contract/operation.ts';

export const BUNDLE_SOURCE = 'source';

export function bundleTaskFile(split: Split): string {
  return `${split}.jsonl`;
}

/** Lies beside the bundle's files during a push, and is not stored. It has what the eval tasks' prompts are made of. */
export const COMPOSED_EVAL_FILE = 'eval.composed.jsonl';

/** Where a driver may write task files during a push. It is not stored either, and does not exist until the driver makes it. */
export const EXPORT_FOLDER = 'exported';
