import * as z from 'zod';
import { byName } from '../named.ts';
import { imageRecord } from '../workspace.ts';
import { timestamp } from './common.ts';

const range = z.tuple([z.number(), z.number()]);

/** What follows from an evaluation's episodes alone. */
export const measurement = z.object({
  score: z.number().nullable().describe('The mean reward. Null unless every attempt was scored'),
  interval: range.nullable().describe('95%, clustered by task'),
  bounds: range.describe('The score with the attempts that lack a reward at their worst, and at their best'),
  reward_range: range.describe('That worst and that best'),
  pass_at_k: z.record(z.string(), z.number()).nullable().describe('By k. An attempt passes with the best reward'),
  components: byName(z.object({ mean: z.number(), interval: range, tasks: z.int(), attempts: z.int() }))
    .nullable()
    .describe("Each component's mean over the tasks that have it, with its 95% interval. Null whenever the score is"),
  by_group: byName(z.object({ score: z.number(), interval: range, tasks: z.int() }))
    .nullable()
    .describe('The score for each value of `group_by`, with its 95% interval. Null whenever the score is'),
  tasks: z.int(),
  samples: z.int().describe('Attempts that count, for each task'),
  scored: z.int(),
  faulted: z.int(),
  missing: z.int().describe('Attempts that were never begun, or not played to their end, and the outdated ones'),
  outdated: z.int().describe('Attempts whose only reward is from a revision before `verifier_revision`'),
  undecided: z.int().describe("Among the scored, those that got 0 for using up a built-in verifier's CPU budget"),
  unreadable: z.int().describe('Among the faulted or the scored, those whose reply the plugin fails on every time'),
  truncated: z.int().describe('Among the scored, those that the job said were cut off at a limit on tokens'),
  tokens: z
    .object({ prompt: z.int().nullable(), completion: z.int().nullable() })
    .describe('Over all turns of the attempts that count, as the job said. Null if it did not'),
  verifier_revision: z
    .int()
    .nullable()
    .describe('The revision of the built-in verifier that gave the rewards. Null for any other verifier'),
});

export const leak = z.object({
  run_id: z.string(),
  source: z.string().describe('Such as "the dataset alice/notes@v1"'),
  path: z.string().describe('Where the first of the tasks is. "***", at line 0, if the caller may not see the source'),
  line: z.int(),
  tasks: z.int(),
});

export const heldOut = z.object({
  held_out: z.enum(['clean', 'contaminated', 'unknown']),
  held_out_reason: z.string(),
  base_model: z.string().nullable(),
  lineage: z.array(z.string()).describe('The runs that were searched'),
  contamination: z
    .object({
      tasks: z.int(),
      sources: z.array(leak),
      score_without: z.number().nullable().describe('Over the other tasks'),
    })
    .nullable(),
  unscanned: z.array(z.object({ source: z.string(), path: z.string(), reason: z.string() })).describe('The first 100'),
  unscanned_count: z.int(),
});

const sampling = z.object({
  temperature: z.number().nullable().describe("Null leaves it to the endpoint's default"),
  max_tokens: z.number().nullable(),
  system_prompt: z.string().nullable().describe("Given at the evaluation. The environment's own is part of its tasks"),
  other: z.record(z.string(), z.unknown()).describe('Further settings that bear on the replies, such as top_p'),
});

export const report = z.object({
  ...measurement.shape,
  ...heldOut.shape,
  complete_with: z.string().nullable().describe('The command that completes it, once the run has ended, if one can'),
  complete_by: z.string().nullable().describe('The owner, if that is not the caller. Only they may run that command'),
  resumed_as: z
    .object({ run_id: z.string().nullable().describe('Null if it is deleted, or not shared with the caller') })
    .nullable()
    .describe('If it has no score and was resumed, the latest run that took over its attempts'),
  environment: z.string(),
  part_of: z.int().nullable().describe('If it covers only the first `tasks`, how many the split has'),
  group_by: z.string().nullable().describe('The column that the manifest groups its tasks by'),
  environment_digest: z.string(),
  images: z.array(imageRecord).describe('Those of its workspaces. One that changed before a resume is here twice'),
  sampling: sampling.nullable().describe("Null for a script of the user's own"),
  verifier: z.string(),
  rubric: z.string().nullable(),
  judge_model: z.string().nullable(),
  times_evaluated: z.int().describe('Evaluations of these tasks on this server, by anyone, this one included'),
});

const checkpoint = {
  input_run_id: z.string().nullable(),
  step: z.int().nullable().describe("The step of that run's checkpoint. Null if the job was left to choose"),
};

const taskChange = z.object({ task_index: z.int(), task_id: z.string(), a: z.number(), b: z.number() });
const side = report.pick({ held_out: true, samples: true, truncated: true }).extend({
  run_id: z.string(),
  ...checkpoint,
  score: z.number(),
  interval: range,
  compared_score: z.number().describe('On the tasks that are compared'),
});

export const comparisonQuery = z.object({ a: z.string(), b: z.string() });
export const comparison = z.object({
  a: side,
  b: side,
  tasks: z.int().describe('Those that are compared: all but the ones that leaked to either side'),
  difference: z.number().describe("B's score less A's, on those tasks"),
  interval: range.describe('95%, paired by task'),
  gained: z.array(taskChange).describe('Tasks on which B scored higher, the largest change first'),
  lost: z.array(taskChange),
  alike: z.boolean().describe('Whether they have the same sampling settings and images, as far as is known'),
  warnings: z.array(z.string()).describe('What was left out, and whatever else than the model differs'),
});

export const leaderboardQuery = z.object({ environment: z.string().describe('[owner/]name[@version]') });
const leaderboardEntry = z.object({
  rank: z.int().nullable().describe('Null for a score that is missing, contaminated or of another revision'),
  run_id: z.string(),
  user: z.string(),
  experiment: z.string(),
  ...checkpoint,
  created_at: timestamp,
  report,
  rescored_by: z.string().nullable().describe("If its verifier's revision is old, the run that has scored it again"),
  rescore_with: z
    .string()
    .nullable()
    .describe('The command that gives it a score by the current revision, if it needs one and can get one'),
});
export const leaderboard = z.object({
  environment: z.string(),
  verifier_revision: z
    .int()
    .nullable()
    .describe('Of a built-in verifier, the revision that is ranked: the newest that has given a score'),
  entries: z
    .array(leaderboardEntry)
    .describe(
      'Of the newest 200 ended evaluations that the caller may see, those of that revision, by rank. Those without one come last',
    ),
  unranked: z.array(leaderboardEntry).describe('Those of other revisions, the newest first'),
});

export const rescoring = z.strictObject({
  environment: z.string().optional().describe('By default, its newest version'),
});

export type Checkpoint = Pick<Comparison['a'], keyof typeof checkpoint>;
export type Measurement = z.output<typeof measurement>;
export type Sampling = z.output<typeof sampling>;
export type Leak = z.output<typeof leak>;
export type HeldOut = z.output<typeof heldOut>;
export type EvaluationReport = z.output<typeof report>;
export type Comparison = z.output<typeof comparison>;
export type Leaderboard = z.output<typeof leaderboard>;
