import * as z from 'zod';
import { preview, submission } from './submission.ts';

export const sweepRequest = z.strictObject({
  submission,
  grid: z
    .array(z.strictObject({ key: z.string().min(1), values: z.array(z.string().max(10_000)).min(1) }))
    .min(1)
    .describe('Each combination of values is one run. Keys and values are written as in `set`'),
});

const settings = z.record(z.string(), z.string()).describe("The run's value for each key of the grid");

export const submittedSweep = z.object({
  sweep_id: z.string(),
  run_ids: z.array(z.string()),
  settings: z.array(settings).describe('For each of those runs'),
  warnings: z.array(z.string()),
});

export const sweepPreview = z.array(preview.extend({ settings }));

export const stoppedSweep = z.object({
  sweep_id: z.string(),
  stopped: z.array(z.string()).describe('The runs and --then steps that had not ended'),
});

export const sweepMember = z.object({ id: z.string(), settings });

export const validationResult = z.object({
  step: z.number(),
  metric: z.enum(['reward', 'loss']),
  value: z.number(),
  unscored: z.int().describe('Its episodes that faulted or were abandoned, and are not in `value`'),
  at_worst: z.number().describe('The value if those had got the worst reward. Steps and runs are ranked by it'),
  saved: z.boolean().describe('Whether a checkpoint of that step was found'),
  tasks: z
    .string()
    .nullable()
    .describe('The same for runs that validated on the same tasks. Null if the job only reported the value'),
});

export type SweepRequest = z.output<typeof sweepRequest>;
export type SweepRequestInput = z.input<typeof sweepRequest>;
export type SubmittedSweep = z.output<typeof submittedSweep>;
export type SweepPreview = z.output<typeof sweepPreview>;
export type StoppedSweep = z.output<typeof stoppedSweep>;
export type ValidationResult = z.output<typeof validationResult>;
