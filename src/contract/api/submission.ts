import * as z from 'zod';
import { imageName } from '../executor.ts';
import { OPERATIONS } from '../operation.ts';
import { runtimeSchema } from '../runtime.ts';
import { digest, variableName, variableValue } from './common.ts';
import { priority } from './quotas.ts';

export const EXPERIMENT_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}._-]{0,99}$/u;
const list = z.array(z.string().max(10_000)).max(200).default([]);

const RETRIES_RULE = 'give a whole number from 0 to 100.';

/** What a resume may change. By default each stays as it was. */
export const resumption = z.strictObject({
  priority: priority.optional().describe('Higher goes first. A new run has 0'),
  retries: z
    .int(RETRIES_RULE)
    .min(0, RETRIES_RULE)
    .max(100, RETRIES_RULE)
    .optional()
    .describe('How often to resume it after a lost node or a preemption'),
});

/** Strict, so that a field such as `split` is refused and not quietly ignored. */
export const submission = z.strictObject({
  operation: z.enum(OPERATIONS),
  project: z.string().min(1).max(200),
  experiment: z.string().refine((text) => EXPERIMENT_NAME.test(text), 'use letters, digits, ".", "_" and "-"'),
  package_digest: digest.describe('From POST /api/packages'),
  recipe: z.strictObject({ name: z.string(), digest }).describe('From recipe.lock.json'),
  config: z.string().describe('The text of config.yaml'),
  set: list,
  model: z.string().optional(),
  image: imageName.optional().describe('For a Docker or Kubernetes profile'),
  profiles: list.describe('Each is [role=]name[:total GPUs]'),
  time_limit_s: z
    .number()
    .positive()
    .max(365 * 86_400)
    .optional(),
  ...resumption.shape,
  environment: z.string().optional(),
  environments: z
    .array(z.strictObject({ ref: z.string(), weight: z.number().optional().describe('By default 1') }))
    .optional()
    .describe('In place of `environment`, a mix to train on'),
  datasets: list,
  volumes: list,
  plugins: z.array(z.strictObject({ ref: z.string(), digest })).default([]),
  output_dataset: z.string().optional(),
  input_run_id: z.string().optional(),
  step: z
    .union([z.int().nonnegative(), z.literal('best')])
    .optional()
    .describe("Which of that run's checkpoints. The best is the one that did best in validation"),
  tasks: z
    .array(
      z.strictObject({
        environment: z.string().optional().describe('Whose ids they are, as [owner/]name[@version]'),
        ids: z.array(z.string()),
      }),
    )
    .optional()
    .describe('Train on only these tasks'),
  samples: z.int().min(1).max(1024).optional().describe("In an evaluation, how many of each task's attempts count"),
  limit: z
    .int()
    .min(1, 'give at least 1.')
    .optional()
    .describe('In an evaluation or a rollout, serve only the first so many tasks'),
  follow_with: z.array(z.enum(['eval', 'export'])).default([]),
  env: z.record(variableName, variableValue).default({}),
  secrets: z.array(variableName).default([]),
  provenance: z.strictObject({
    core_version: z.string().max(100),
    git_commit: z
      .string()
      .regex(/^[0-9a-f]{40,64}$/)
      .optional(),
    git_dirty: z.boolean().optional(),
  }),
  runtime: runtimeSchema
    .optional()
    .describe("Honoured only from the account that runs the server, on the server's machine"),
});

const spec = z.record(z.string(), z.unknown()).describe('The frozen JobSpec');

export const preview = z.object({
  spec,
  follow_ups: z.array(spec),
  variables: z.record(z.string(), z.string()).describe('Secrets are masked'),
  warnings: z.array(z.string()),
});

export const profile = z.object({
  name: z.string(),
  series: z.string().nullable(),
  nodes: z.int(),
  gpus_per_node: z.int(),
  executor: z.string(),
  emulated: z.boolean(),
  is_default: z.boolean(),
});

export const runtimeStatus = z.object({
  method: z.string(),
  runtime_id: z.string(),
  python: z.string().nullable(),
  image: z.string().optional().describe('What Docker and Kubernetes profiles run it in'),
  problem: z.string().nullable().describe('Why the method cannot run here'),
  packages: runtimeSchema.shape.packages,
});

export const executorHealth = z.object({
  executor: z.string(),
  problem: z.string().nullable().describe('What is wrong, and how to fix it'),
});

export type ExecutorHealth = z.output<typeof executorHealth>;
export type RuntimeStatus = z.output<typeof runtimeStatus>;
export type Submission = z.output<typeof submission>;
export type SubmissionInput = z.input<typeof submission>;
export type Resumption = z.output<typeof resumption>;
export type Preview = z.output<typeof preview>;
export type ProfileSummary = z.output<typeof profile>;
