// How a stock OpenEnv environment is played as a chat, be it a remote service or a class that is hosted here.
import * as z from 'zod';
import type { Split } from './operation.ts';

const fieldPaths = z.array(
  z.string().regex(/^[^.\s]+(\.[^.\s]+)*$/, 'name a field of the observation, such as "board" or "metadata.question".'),
);
const CHOOSE_THE_TASK = ['seed', 'split', 'index'];

export const PLAY_KEYS = {
  reward: z.enum(['last', 'sum']).optional(),
  unfinished_reward: z.number().optional(),
  fields: fieldPaths.min(1, 'name at least one field, or remove the key.').optional(),
  system: z.string().regex(/\S/, 'this is empty. Write some text, or remove the key.').optional(),
  reset: z
    .record(z.string(), z.json())
    .refine(
      (options) => !CHOOSE_THE_TASK.some((key) => key in options),
      'the platform chooses "seed", "split" and "index", so that the splits stay apart. Remove them.',
    )
    .optional(),
  error_fields: fieldPaths.optional(),
  tool_errors: z.enum(['fault', 'show']).optional(),
};

export type PlayRules = z.output<z.ZodObject<typeof PLAY_KEYS>>;

/** Each split counts its seeds up from here. */
export const FIRST_SEED: Record<Split, number> = { train: 0, eval: 1_000_000_000 };
export const DEFAULT_SEEDS: Record<Split, number> = { train: 1000, eval: 100 };

export const seedCount = z.int().positive().max(1_000_000);

/** What a run stores of a remote environment's manifest. */
export interface RemotePlay extends PlayRules {
  /** How many of this split's seeds are tasks. */
  seeds?: number;
  max_steps?: number;
  step_timeout_s?: number;
}

/** The job variable `TUNEPLANE_JOB_ENVIRONMENT_REMOTE`. */
export interface RemoteSettings extends RemotePlay {
  split: Split;
  samples?: number;
}
