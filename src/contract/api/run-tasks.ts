import * as z from 'zod';
import { TASK_OUTCOMES } from '../episode-endings.ts';
import { SPLITS } from '../operation.ts';
import { episodeQuery } from './runs.ts';

const wanted = z.stringbool().default(false).describe('List the tasks with this outcome. With none of the three, all');

export const runTaskQuery = episodeQuery
  .pick({ after: true, limit: true, environment: true, train_step: true, min_step: true, max_step: true })
  .extend({
    validation: z.stringbool().default(false).describe('Count the episodes of validation, and not the others'),
    solved: wanted,
    unsolved: wanted,
    mixed: wanted,
    faulted: z.stringbool().default(false).describe('Leave out tasks with no faults'),
    min_scored: z.coerce.number().int().nonnegative().default(0).describe('Leave out tasks with fewer scored attempts'),
  });

export const runTask = z.object({
  seq: z.int().describe('Pass the last one seen as `after`. It rises with `task_index`, and has gaps'),
  task_id: z.string(),
  environment: z.string().describe('As owner/name@version'),
  split: z.enum(SPLITS),
  task_index: z.int().describe("The task's place in that environment's split, even in a mix"),
  attempts: z.int().describe('The scored and the faulted. In an evaluation, only those that count'),
  scored: z.int(),
  faults: z.int(),
  mean: z.number().nullable().describe('Of the scored attempts, as are the next three. Null if there are none'),
  std: z.number().nullable().describe('The population standard deviation, which is 0 for one attempt'),
  min: z.number().nullable(),
  max: z.number().nullable(),
  outcome: z
    .enum(TASK_OUTCOMES)
    .nullable()
    .describe('`mixed` if its rewards differ. Otherwise `solved` if they reach `full_reward`. Null if it has none'),
  full_reward: z
    .number()
    .describe("The top of the manifest's `reward_range`. Without one, 1 or the run's highest reward if that is more"),
});

export type RunTaskQuery = z.output<typeof runTaskQuery>;
export type RunTask = z.output<typeof runTask>;
