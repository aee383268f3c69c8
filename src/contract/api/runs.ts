import * as z from 'zod';
import { componentsSchema } from '../components.ts';
import { episodeSchema } from '../episode.ts';
import { EPISODE_STATUSES, FAULT_SOURCES } from '../episode-endings.ts';
import { ISOLATION_MODES } from '../isolation.ts';
import { PROTOCOLS } from '../manifest.ts';
import { OPERATIONS, SPLITS } from '../operation.ts';
import { RUN_STATES } from '../run-state.ts';
import { runAlert } from './alerts.ts';
import { pageQuery, timestamp } from './common.ts';
import { report } from './evaluations.ts';
import { metricValue } from './ingest.ts';
import { judgeUse } from './judge.ts';
import { sweepMember, validationResult } from './sweeps.ts';

const environment = z.object({
  ref: z.string(),
  version: z.string(),
  digest: z.string(),
  protocol: z.enum(PROTOCOLS),
  split: z.enum(SPLITS),
});

const episodeTotals = z.object({
  scored: z.int(),
  faulted: z.int(),
  abandoned: z.int(),
  undecided: z.int().describe("Among the scored, those that got 0 for using up a built-in verifier's CPU budget"),
  unreadable: z.int().describe('Among the faulted or the scored, those whose reply the plugin fails on every time'),
  cut_off: z.int().optional().describe('Among them all, those that a limit on tokens stopped, if there are any'),
  mean_reward: z.number().nullable().describe('Over scored episodes alone, less those of validation'),
  validation: z
    .object({ scored: z.int(), mean_reward: z.number().nullable() })
    .optional()
    .describe('Among the scored, those that were played for validation. They count in no other mean, and in no group'),
  components: componentsSchema.describe("Each reward component's mean, over the scored episodes that have it"),
});

const countedEnvironment = environment.extend({
  weight: z.number(),
  episodes: episodeTotals,
  selection: z.object({ count: z.int(), of: z.int() }).optional().describe('Only so many of its tasks are served'),
});

const groups = z
  .object({ count: z.int(), without_variance: z.int(), share_without_variance: z.number() })
  .nullable()
  .describe('Groups of rollouts among the latest 4,096 episodes. One whose rewards are all equal teaches nothing');

const generation = z
  .object({
    unit: z.enum(['completion_tokens', 'rollouts']).describe('Tokens, if the trainer gave them for every rollout'),
    total: z.int().describe('Of all scored rollouts, less those of validation'),
    without_variance: z.int().describe('Of those in a group whose rewards are all equal'),
    share_without_variance: z.number(),
  })
  .nullable()
  .describe('What a training run generated, from its start. Null until it has a group of two scored rollouts');

const faults = z.record(z.enum(FAULT_SOURCES), z.int()).describe('Faulted episodes, by whose fault it was');

export const run = z.object({
  run_id: z.string(),
  user: z.string().describe('Its owner: a user or a group'),
  submitter: z.string().describe('Whose quota it counts against'),
  project: z.string(),
  experiment: z.string(),
  operation: z.enum(OPERATIONS),
  rescores: z.string().nullable().describe('The run whose rollouts it scores again'),
  state: z.enum(RUN_STATES),
  exit_code: z.int().nullable(),
  reason: z.string().nullable().describe('What a queued run waits for, or why a run failed or was stopped'),
  isolation: z.enum(ISOLATION_MODES),
  profile: z.string(),
  gpus: z.int(),
  priority: z.int(),
  retries: z.int().describe('How many were asked for'),
  retry_number: z.int().describe('Which of them this run is. The first try is 0'),
  retry_of: z.string().nullable(),
  retry_pending: z.boolean().describe('It has ended, and its retry is about to be queued'),
  environment: environment.nullable().describe('Of a mix, the first'),
  environments: z.array(countedEnvironment).describe('All of them, in order'),
  episodes: episodeTotals,
  sparkline: z.array(z.number().nullable()).optional().describe('Mean rewards over its course, if asked for'),
  method: z.string(),
  sweep: sweepMember.optional(),
  lineage: z.object({
    input_run_id: z.string().nullable(),
    step: z.int().optional(),
    resumed_from: z.array(z.string()),
  }),
  differs: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('If asked for, its settings that are not the same in all listed runs of its experiment'),
  validation: validationResult.nullable().optional().describe('In the list of a sweep, its best step'),
  rank: z.int().nullable().optional().describe('In the list of a sweep, its place by that validation'),
  out_dir: z.string(),
  created_at: timestamp,
  started_at: timestamp.nullable(),
  ended_at: timestamp.nullable(),
});

export const runDetail = run.extend({
  report: report.optional().describe('For an evaluation that is scored here'),
  environments: z
    .array(countedEnvironment.extend({ groups, generation, faults, rubric: z.string().nullable() }))
    .describe('All of them, in order'),
  groups,
  generation,
  alerts: z.array(runAlert),
  faults,
  rubric: z.string().nullable().describe('Of a mix, see `environments`'),
  judge: judgeUse.extend({ model: z.string() }).nullable(),
  sandbox: z.object({ faults: z.int().describe('Requests that it failed or was too busy for') }).nullable(),
  retried_by: z.string().nullable().describe('The run that tries it again'),
  follow_ups: z.array(z.enum(OPERATIONS)).describe('The --then steps'),
  follow_up_environments: z.array(z.string().nullable()).describe('What each of those steps evaluates on'),
  follow_up_run_ids: z.array(z.string()).describe('The --then steps, once they are queued'),
  output_dataset: z.string().nullable().describe('The dataset that it published'),
  hparams: z.record(z.string(), z.unknown()),
  spec: z.record(z.string(), z.unknown()),
});
export const submittedRun = runDetail.extend({
  warnings: z
    .array(z.string())
    .describe('Data that could not be searched for held-out tasks, and a contaminated checkpoint'),
});

export const runQuery = z.object({
  all: z.stringbool().default(false).describe("Also others' runs that the caller may see"),
  experiment: z.string().optional(),
  state: z.enum(RUN_STATES).optional(),
  operation: z.enum(OPERATIONS).optional(),
  search: z.string().optional().describe('Words, each part of its id, experiment, owner or environment'),
  user: z.string().optional().describe('Only those that this user or group owns or submitted. It implies `all`'),
  since: z.iso.datetime().optional().describe('Only those submitted at or after this time'),
  before: z.string().optional().describe('List those older than this run'),
  sweep: z.string().optional().describe("Only this sweep's training runs, whoever's they are"),
  differences: z.stringbool().default(false),
  sparklines: z.stringbool().default(false),
  limit: z.coerce.number().int().min(1).max(10_000).default(20),
});

export const logQuery = z.object({
  after: pageQuery.shape.after,
  tail: z.coerce.number().int().positive().optional().describe('Start this many lines from the end'),
  wait: z.stringbool().default(false).describe('With nothing new, wait a second for more'),
});
export const logPage = z.object({
  text: z.string(),
  next: z.int().describe('Pass it as `after`'),
  more: z.boolean().describe('More is stored already'),
  state: z.enum(RUN_STATES),
  reason: z.string().nullable(),
  retry_pending: run.shape.retry_pending,
  retried_by: runDetail.shape.retried_by,
});

export const sampleQuery = pageQuery.extend({
  max_bytes: z.coerce
    .number()
    .int()
    .positive()
    .optional()
    .describe(
      'End the page before its rows, as stored, come to more. It has at least one, so read on until it is empty',
    ),
});

export const episodeQuery = sampleQuery.extend({
  environment: z.string().optional().describe("One of the run's, as [owner/]name[@version]"),
  status: z.enum(EPISODE_STATUSES).optional(),
  fault: z.enum(FAULT_SOURCES).optional().describe('Whose fault it was'),
  undecided: z.stringbool().optional(),
  unreadable: z.stringbool().optional(),
  validation: z.stringbool().optional(),
  cut_off: z.stringbool().optional().describe('Whether a limit on tokens stopped it'),
  task_id: z.string().optional(),
  task_index: z.coerce
    .number()
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .optional(),
  train_step: z.coerce.number().int().optional(),
  min_step: z.coerce.number().int().optional(),
  max_step: z.coerce.number().int().optional(),
  group: z.coerce.number().int().optional(),
  min_reward: z.coerce.number().optional(),
  max_reward: z.coerce.number().optional(),
  before: z.coerce.number().int().positive().optional(),
  newest_first: z.stringbool().default(false),
});
export const storedEpisode = episodeSchema
  .omit({ displays: true })
  .required({ environment: true })
  .extend({ seq: z.int() });

export const PROMPT_PREVIEW_CHARACTERS = 200;
export const episodeSummaryQuery = episodeQuery.omit({ max_bytes: true });
export const episodeSummary = storedEpisode
  .pick({
    seq: true,
    episode_id: true,
    task_index: true,
    task_id: true,
    attempt: true,
    group: true,
    train_step: true,
    status: true,
    reward: true,
    undecided: true,
    unreadable: true,
    validation: true,
  })
  .extend({
    environment: z.string().optional().describe('Only in a mix'),
    cut_off: z.boolean().optional(),
    fault: z.object({ source: z.enum(FAULT_SOURCES) }).optional(),
    prompt_preview: z
      .string()
      .describe(`The first ${PROMPT_PREVIEW_CHARACTERS} characters of the prompt, or of a chat's last user message`),
  });

export const selectedTask = z.object({ environment: z.string(), task_id: z.string(), task_index: z.int() });

export const metricQuery = pageQuery.extend({ key: z.string().optional() });
export const metricPoint = z.object({
  seq: z.int(),
  key: z.string(),
  step: z.number(),
  value: metricValue,
  time: z.number(),
});

export const storedSample = z.object({ seq: z.int(), step: z.number().nullable(), sample: z.unknown() });

export const outputFile = z.object({
  path: z.string(),
  size: z.number(),
  executable: z.boolean(),
  unreadable: z.boolean().optional().describe('The server may not read it, or its name is not UTF-8'),
  link: z.string().optional().describe('Set for a symbolic link, which the server never follows'),
});

export type Run = z.output<typeof run>;
export type SubmittedRun = z.output<typeof submittedRun>;
export type RunDetail = z.output<typeof runDetail>;
export type RunQuery = z.output<typeof runQuery>;
export type LogQuery = z.output<typeof logQuery>;
export type LogPage = z.output<typeof logPage>;
export type PageQuery = z.output<typeof pageQuery>;
export type EpisodeQuery = z.output<typeof episodeQuery>;
export type StoredEpisode = z.output<typeof storedEpisode>;
export type EpisodeSummaryQuery = z.output<typeof episodeSummaryQuery>;
export type EpisodeSummary = z.output<typeof episodeSummary>;
export type SampleQuery = z.output<typeof sampleQuery>;
export type MetricQuery = z.output<typeof metricQuery>;
export type MetricPoint = z.output<typeof metricPoint>;
export type StoredSample = z.output<typeof storedSample>;
export type OutputFile = z.output<typeof outputFile>;
export type SelectedTask = z.output<typeof selectedTask>;
