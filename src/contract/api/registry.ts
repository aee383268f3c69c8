import * as z from 'zod';
import { LEFT_OUT_KEYS } from '../left-out.ts';
import { SPLITS } from '../operation.ts';
import { ownerQuery } from './accounts.ts';
import { savedChecks } from './checks.ts';
import { digest, name, timestamp, version } from './common.ts';
import { episodeQuery } from './runs.ts';

export const artifactKind = z.enum(['environment', 'dataset', 'plugin', 'rubric']);
export const shareKind = z.enum([...artifactKind.options, 'volume', 'run']);

export const ROW_FORMATS = ['sft', 'dpo', 'kto'] as const;

export const episodeFilters = episodeQuery.omit({
  after: true,
  before: true,
  limit: true,
  max_bytes: true,
  newest_first: true,
});
export const fromRunRequest = z.strictObject({
  ...ownerQuery.shape,
  name,
  version,
  format: z.enum(ROW_FORMATS),
  limit: z.int().positive().optional().describe('Stop after this many rows'),
  threshold: z.number().optional().describe('For kto: the lowest reward that is labelled true'),
  keep_cut_off: z.boolean().default(false).describe('Also take the rollouts that a limit on tokens stopped'),
  system_prompt: z.boolean().default(true).describe("Whether rows have the system prompt of an endpoint's rollouts"),
});
const fromRun = z.object({
  format: z.enum(ROW_FORMATS),
  rows: z.int(),
  episodes: z.int().describe('How many of the episodes that match the filters were read'),
  left_out: z.record(z.enum(LEFT_OUT_KEYS), z.int()).describe('Those of them that gave no row, by the reason'),
  threshold: z.number().optional().describe('For kto: the lowest reward that is labelled true'),
  desirable: z.int().optional().describe('For kto: how many rows are labelled true'),
  filters: z.record(z.string(), z.unknown()),
});

export const artifact = z.object({
  ref: z.string(),
  kind: artifactKind,
  owner: z.string(),
  name: z.string(),
  version: z.string(),
  digest,
  files: z.int(),
  bytes: z.number(),
  manifest: z.record(z.string(), z.unknown()).optional(),
  splits: z.object({ train: z.int(), eval: z.int() }).partial().optional().describe("An environment's task counts"),
  warnings: z.array(z.string()),
  produced_by: z.string().nullable().describe('The run that published it, or whose episodes its rows are'),
  from_run: fromRun.optional().describe("For a dataset of a run's episodes: how it was made"),
  created_at: timestamp,
});

const sharedWith = z.array(z.string()).describe('Users, groups, or "everyone"');

const mayEvaluate = z.array(z.string()).describe('Those of them who may evaluate on an environment too');

const evaluatesAs = z
  .array(z.object({ grantee: z.string(), through: z.string() }))
  .describe('Those who were granted only train, and may evaluate all the same through a group or "everyone"');

export const artifactDetail = artifact.extend({
  versions: z.array(z.string()).describe('The newest first'),
  shared_with: sharedWith.optional().describe('Shown to the owner'),
  may_evaluate: mayEvaluate.optional(),
  evaluates_as: evaluatesAs.optional(),
  checked: savedChecks.optional().describe('For an environment: what "tp env check --save" last found in this version'),
});

export const taskQuery = z.object({
  ref: z.string().describe('An environment, as [owner/]name[@version]'),
  split: z.enum(SPLITS).default('train').describe("The eval split is the owner's alone"),
  offset: z.coerce.number().int().nonnegative().default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(50),
});
export const taskPage = z.object({
  total: z.int(),
  tasks: z.array(
    z.object({
      index: z.int(),
      id: z.string(),
      prompt: z.union([z.string(), z.array(z.looseObject({ role: z.string() }))]),
      columns: z.record(z.string(), z.unknown()).optional().describe("The answer and all else; the owner's alone"),
    }),
  ),
});

export const pushQuery = ownerQuery.extend({
  digest: digest.describe("Of the archive's files, which the server computes again"),
  name: name.optional().describe('For a dataset; the other kinds have a manifest'),
  version: version.optional(),
});
export const taskPreview = z.object({
  split: z.enum(SPLITS),
  task_id: z.string(),
  prompt: z.string().describe('The last user message'),
  messages: z.array(z.looseObject({ role: z.string() })),
});
export const pushed = artifact.extend({
  created: z.boolean().describe('False if these bytes were already there'),
  preview: taskPreview.optional().describe("An environment's first task as the policy will see it, with no answer"),
});

export const publishedFromRun = pushed.omit({ preview: true, from_run: true }).extend(fromRun.shape);

export const volume = z.object({
  ref: z.string(),
  owner: z.string(),
  name: z.string(),
  files: z.int(),
  bytes: z.number(),
  updated_at: timestamp,
  warnings: z.array(z.string()).optional().describe('Of a push'),
});
export const volumePushQuery = ownerQuery.extend({
  digest,
  replace: z.stringbool().default(false).describe('Also remove the files that the archive lacks'),
});

export const shareChange = z.strictObject({
  kind: shareKind,
  ref: z.string().describe("[owner/]name, or a run's id. Sharing covers every version"),
  add: z.array(name).default([]),
  grant: z
    .enum(['train', 'train+eval'])
    .optional()
    .describe('For an environment. By default, newcomers get train and others keep theirs'),
  remove: z.array(name).default([]),
});
export const shareQuery = shareChange.pick({ kind: true, ref: true });
export const shares = z.object({
  ref: z.string(),
  shared_with: sharedWith,
  may_evaluate: mayEvaluate,
  evaluates_as: evaluatesAs,
});
export const sharing = shares.extend({
  warnings: z.array(z.string()).describe('Where one version of an environment trains on what another holds out'),
});

export const filterQuery = z.object({ ref: z.string(), digest });
/** Beside the filtered copy, in the archive that the filter answers with. */
export const FILTER_TALLY = 'tally.json';

export type ArtifactKind = z.output<typeof artifactKind>;
export type ShareKind = z.output<typeof shareKind>;
export type Artifact = z.output<typeof artifact>;
export type ArtifactDetail = z.output<typeof artifactDetail>;
export type TaskQuery = z.output<typeof taskQuery>;
export type TaskPage = z.output<typeof taskPage>;
export type TaskPreview = z.output<typeof taskPreview>;
export type PushQuery = z.output<typeof pushQuery>;
export type Pushed = z.output<typeof pushed>;
export type EpisodeFilters = z.output<typeof episodeFilters>;
export type FromRunRequest = z.output<typeof fromRunRequest>;
export type FromRun = z.output<typeof fromRun>;
export type PublishedFromRun = z.output<typeof publishedFromRun>;
export type Volume = z.output<typeof volume>;
export type ShareChange = z.output<typeof shareChange>;
export type Shares = z.output<typeof shares>;
export type Sharing = z.output<typeof sharing>;
