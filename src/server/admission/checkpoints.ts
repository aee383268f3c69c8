import type { Submission } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { type SavedSteps, savedStepsOf } from '../runs/saved-steps.ts';
import { betterFirst, validationsOf } from '../runs/validation.ts';
import type { Applicant } from './applicant.ts';

/** Gives the step that `--step` means, and refuses one that the run has not saved. */
export async function admitStep(
  applicant: Applicant,
  inputRun: JobSpec | null,
  step: Submission['step'],
): Promise<number | undefined> {
  if (step === undefined) return undefined;
  if (!inputRun) throw new TrainplaneError('invalid_input', '--step picks a checkpoint of a run. Name the run too.');
  const saved = await savedStepsOf(applicant.services.storageRoot, inputRun);
  if (step === 'best') return bestStep(applicant, inputRun, saved);
  // Of a method whose layout is unknown, the job is left to judge.
  if (!saved.isLayoutKnown || saved.begun.includes(step)) return step;
  throw new TrainplaneError(
    'not_found',
    `${inputRun.run_id} has no checkpoint of step ${step}. ${listed(saved.begun)}`,
  );
}

async function bestStep({ db, warnings }: Applicant, run: JobSpec, saved: SavedSteps): Promise<number> {
  const validations = await validationsOf(db, run);
  const [top] = validations;
  if (!top)
    throw new TrainplaneError(
      'not_found',
      `${run.run_id} has no whole validation, so no step is known to be its best, and eval scores must not choose one. ` +
        `If it is still validating, wait. Otherwise train with a share held back, such as "validation: 0.1" in config.yaml, or give --step a number.`,
    );
  const canTell = saved.isLayoutKnown || saved.whole.length > 0;
  const best = canTell ? validations.find(({ step }) => saved.whole.includes(step)) : top;
  if (!best)
    throw new TrainplaneError(
      'not_found',
      `${run.run_id} has no checkpoint of a step that it validated, such as ${top.step}. ${listed(saved.whole)} Give --step a number.`,
    );
  if (betterFirst(top, best) < 0)
    warnings.push(
      `step ${top.step} of ${run.run_id} validated better, but has no checkpoint, so step ${best.step} is taken.`,
    );
  if (validations.some(({ unscored }) => unscored > 0))
    warnings.push(
      `some validation episodes of ${run.run_id} have no reward, so each step was judged by its worst case.`,
    );
  return best.step;
}

const listed = (steps: number[]) =>
  steps.length > 0 ? `It has the steps ${steps.join(', ')}.` : 'It has saved none so far.';
