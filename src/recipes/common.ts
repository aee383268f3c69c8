// The keys and refusals that every method with a trainer of its own has.
import * as z from 'zod';
import { TrainplaneError } from '../contract/errors.ts';
import type { ServedEnvironment } from '../contract/job-spec.ts';
import type { CommandRequest } from './recipe.ts';

export const MODEL_PARAMETER =
  "A Hugging Face id, or a folder such as $MY_MODEL_DATA_DIR. --init-from takes that run's checkpoint instead";

export const COMMON_KEYS = {
  model: z.string('name the model to start from.').min(1),
  validation: z.number().min(0).lt(1, 'give a share below 1, such as 0.05.').nullish(),
};

export function requireEnvironmentToLearnFrom({ environment, isRemote }: CommandRequest): ServedEnvironment | null {
  if (environment || isRemote) return environment;
  throw new TrainplaneError('invalid_input', 'GRPO learns from an environment. Name one with --environment.');
}

export function requireRunToExport({ lineage }: CommandRequest): void {
  if (!lineage.input_run_id) throw new TrainplaneError('invalid_input', 'Name the run to export with --run-id.');
}
