import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Submission } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { resolveLinks } from '../../files/paths.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import { validationsOf } from '../runs/validation.ts';
import type { Services } from '../services/services.ts';

/** Where a script of one's own most likely saves. */
const USUAL_LAYOUT = { folder: '.', prefix: 'checkpoint-' };

/** Gives the step that `--step` means, and refuses one that the run has not saved. */
export async function admitStep(
  services: Services,
  inputRun: JobSpec | null,
  step: Submission['step'],
): Promise<number | undefined> {
  if (step === undefined) return undefined;
  if (!inputRun) throw new TrainplaneError('invalid_input', '--step picks a checkpoint of a run. Name the run too.');
  const layout = RECIPES.find(({ name }) => name === inputRun.recipe.name)?.checkpoints;
  const saved = await savedSteps(runLayout(services.storageRoot, inputRun.run_id).out, layout ?? USUAL_LAYOUT);
  const advice = saved.length > 0 ? `It has the steps ${saved.join(', ')}.` : 'It has saved none so far.';
  if (step !== 'best') {
    // Of a method whose layout is unknown, the job is left to judge.
    if (!layout || saved.includes(step)) return step;
    throw new TrainplaneError('not_found', `${inputRun.run_id} has no checkpoint of step ${step}. ${advice}`);
  }
  const validated = (await validationsOf(services.db, inputRun)).map((result) => result.step);
  if (validated.length === 0)
    throw new TrainplaneError(
      'not_found',
      `${inputRun.run_id} has no whole validation, so no step is known to be its best, and eval scores must not choose one. ` +
        `Train with a share held back, such as "validation: 0.1" in config.yaml, or give --step a number.`,
    );
  const best = layout || saved.length > 0 ? validated.find((one) => saved.includes(one)) : validated[0];
  if (best !== undefined) return best;
  throw new TrainplaneError(
    'not_found',
    `${inputRun.run_id} has no checkpoint of a step that it validated, such as ${validated[0]}. ${advice} Give --step a number.`,
  );
}

async function savedSteps(outDir: string, { folder, prefix }: typeof USUAL_LAYOUT): Promise<number[]> {
  const dir = join(outDir, folder);
  const names = resolveLinks(dir) === dir ? await readdir(dir).catch(() => []) : [];
  return names
    .flatMap((name) => (name.startsWith(prefix) && /^\d+$/.exec(name.slice(prefix.length))) || [])
    .map(Number)
    .sort((a, b) => a - b);
}
