import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { resolveLinks } from '../../files/paths.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';

/** Refuses a `--step` that the run has not saved. Of a method whose layout is unknown, the job is left to judge. */
export async function requireCheckpoint(storageRoot: string, inputRun: JobSpec | null, step?: number): Promise<void> {
  if (step === undefined) return;
  if (!inputRun) throw new TrainplaneError('invalid_input', '--step picks a checkpoint of a run. Name the run too.');
  const layout = RECIPES.find(({ name }) => name === inputRun.recipe.name)?.checkpoints;
  if (!layout) return;
  const dir = join(runLayout(storageRoot, inputRun.run_id).out, layout.folder);
  const names = resolveLinks(dir) === dir ? await readdir(dir).catch(() => []) : [];
  const saved = names
    .flatMap((name) => (name.startsWith(layout.prefix) && /^\d+$/.exec(name.slice(layout.prefix.length))) || [])
    .map(Number)
    .sort((a, b) => a - b);
  if (saved.includes(step)) return;
  const advice = saved.length > 0 ? `It has the steps ${saved.join(', ')}.` : 'It has saved none so far.';
  throw new TrainplaneError('not_found', `${inputRun.run_id} has no checkpoint of step ${step}. ${advice}`);
}
