import type { Kysely } from 'kysely';
import type { Role } from '../../contract/api/accounts.ts';
import type { SeriesId } from '../../contract/api/browsing.ts';
import type { JudgeUse } from '../../contract/api/judge.ts';
import type { ShareKind } from '../../contract/api/registry.ts';
import type { EpisodeRecord, FaultRecord } from '../../contract/episode.ts';
import type { Operation } from '../../contract/operation.ts';
import type { RunState } from '../../contract/run-state.ts';
import type { Flag, Json, Time } from './columns.ts';
import type { QueueColumns, QueueTables } from './queue-tables.ts';
import type { RegistryTables } from './registry-tables.ts';
import type { SignInTables } from './sign-in-tables.ts';
import type { WebhookTables } from './webhook-tables.ts';

export type { ArtifactRow, VolumeRow } from './registry-tables.ts';

/** A user or a group. A group has no tokens, so its role means nothing. */
export interface UserRow {
  name: string;
  kind: 'user' | 'group';
  role: Role;
  disabled: Flag;
  /** The limits set for this user; the rest come from `default_quota`. */
  quota: Json;
  created_at: Time;
}

export interface RunRow extends QueueColumns {
  id: string;
  ordinal: number;
  /** Its submitter, until a transfer gives it to another user or a group. */
  owner: string;
  /** It runs with this user's access and secrets, and counts against their quota. */
  submitter: string;
  /** Whose secrets its endpoint verifiers were given. Null until then, and if release 0.2.0 started it. */
  secret_owners: Json | null;
  experiment: string;
  operation: Operation;
  state: RunState;
  reason: string | null;
  exit_code: number | null;
  spec: Json;
  /** The specs of its `--then` steps, admitted with it. */
  follow_ups: Json;
  /** As `owner/name@version`, for searches. Those of a mix have spaces between them. */
  environment: string | null;
  /** The digest of an evaluation's tasks, unless the run only completes another. */
  evaluated_tasks: string | null;
  /** Of an evaluation that has ended, kept once it is computed. */
  measurement: Json | null;
  sweep_id: string | null;
  gpus: number;
  /** The GPUs that it was given; `null` while it is queued. */
  gpu_grant: Json;
  /** How far it has come on its engine. Null until a server first tries to start it. */
  executor_handle: Json | null;
  /** What its runner reported last, kept until its engine has let go of it. */
  exit_record: Json | null;
  /** The server that starts it and watches over it. */
  replica: string | null;
  runner_token_hash: string | null;
  job_token_hash: string | null;
  judge_token_hash: string | null;
  environment_judge_token_hash: string | null;
  /** In a mix, one for each environment. See `issueJudgeTokens`. */
  mix_token_hashes: Json;
  /** Those of its workspaces, as its runner found them. */
  images: Json;
  needs_cleanup: Flag;
  hparams: Json;
  scored: number;
  faulted: number;
  abandoned: number;
  /** These two are also counted as scored or faulted. */
  undecided: number;
  unreadable: number;
  cut_off: number;
  /** Of the scored episodes that were not played for validation. The next two are of those that were. */
  reward_sum: number;
  validation_scored: number;
  validation_sum: number;
  /** Counts of faulted episodes, by source. */
  faults: Json;
  /** The sums of its scored episodes' reward components. See `ComponentTotals`. */
  component_totals: Json;
  /** In a mix, the totals above for each environment, by its reference. */
  mix_totals: Json;
  sandbox_faults: number;
  /** What its reports count against its limits, those that were dropped included. */
  metric_bytes: number;
  sample_bytes: number;
  /** It has no more metric names than this. */
  metric_names_bound: number;
  created_at: Time;
  started_at: Time | null;
  stop_requested_at: Time | null;
  ended_at: Time | null;
  deleted_at: Time | null;
}

/** `seq` numbers a run's rows from 1, in the order stored. */
interface OfRun {
  run_id: string;
  seq: number;
}

export interface EpisodeRow extends OfRun {
  status: EpisodeRecord['status'];
  /** Null unless the run is a mix. */
  environment: string | null;
  task_index: number;
  task_id: string;
  episode_id: string;
  attempt: number | null;
  /** Its whole rollout is stored. */
  finished: Flag;
  group_id: number | null;
  fault: FaultRecord['source'] | null;
  train_step: number | null;
  reward: number | null;
  /** Null unless a built-in verifier scored it and named its revision. */
  verifier_revision: number | null;
  undecided: Flag;
  unreadable: Flag;
  validation: Flag;
  cut_off: Flag;
  prompt_tokens: number | null;
  completion_tokens: number | null;
  /** Empty, unless a release up to 0.2.0 stored the episode. Read records with `withRecords`. */
  record: Json;
  /** Where the record lies in the run's blocks. Both are null if it is in `record`. */
  record_start: number | null;
  record_bytes: number | null;
  /** Null if it is to be taken from the record. */
  prompt_preview: string | null;
  /** These two are set only for an evaluation's attempts, so that its report need read no record. */
  task_group: string | null;
  components: Json | null;
}

export interface AlertRow extends OfRun {
  code: string;
  message: string;
  /** Null unless its runner will say when its cause ends. */
  subject?: string | null;
  raised_at?: Time | null;
  ended_at?: Time | null;
  first_step?: number | null;
  last_step?: number | null;
}

/** The scored rollouts of one task that a trainer compares. `environment` is empty unless the run is a mix. */
export interface RolloutGroup {
  run_id: string;
  group_id: number;
  environment: string;
  rollouts: number;
  /** Completion tokens. */
  tokens: number;
  low: number;
  high: number;
}

/** Of the scored rollouts that were played to learn from. The flat ones are in groups whose rewards are all equal. */
export interface GenerationTotals extends Pick<RolloutGroup, 'run_id' | 'environment' | 'rollouts' | 'tokens'> {
  /** The rollouts whose tokens the trainer gave. */
  with_tokens: number;
  /** The groups of at least two. */
  group_count: number;
  flat_rollouts: number;
  flat_tokens: number;
}

/** Some of a series' values, summed up. `gaps` counts those that are no number, and they are in no other column. */
export interface Tally {
  first_step: number;
  last_step: number;
  counted: number;
  gaps: number;
  total: number;
  low: number | null;
  high: number | null;
}

export interface Tables extends RegistryTables, SignInTables, QueueTables, WebhookTables {
  schema_migrations: { version: number; applied_at: Time };
  locks: { name: string; taken_at: Time };
  /** One row, by which further replicas find the folders that all of them share. */
  deployment: { id: string; shared_dir: string; storage_root: string };
  users: UserRow;
  group_members: { group_name: string; member: string; added_by: 'admin' | 'provider' };
  /** Where a transferred thing is now. It leads there in one step, however often the thing has moved. */
  former_names: { kind: ShareKind; owner: string; name: string; new_owner: string };
  secrets: { owner: string; name: string; sealed: string; updated_at: Time };
  audit_log: { ordinal: number; at: Time; actor: string; action: string; subject: string; detail: string };
  shares: { kind: ShareKind; owner: string; name: string; grantee: string; may_evaluate: Flag };
  runs: RunRow;
  judge_use: JudgeUse & { run_id: string };
  stream_positions: { run_id: string; stream: string; stored_to: number };
  log_chunks: OfRun & { lines_before: number; line_count: number; content: string };
  episodes: EpisodeRow;
  /** `content` is compressed with Brotli. `start` and `bytes` count bytes before compression. */
  episode_blocks: { run_id: string; start: number; bytes: number; content: Buffer | ArrayBuffer };
  rollout_groups: RolloutGroup;
  generation_totals: GenerationTotals;
  alerts: AlertRow;
  /** SQLite would store NaN as null, so a value that is not finite is spelt out in `non_finite`. */
  metric_points: OfRun & { metric: string; step: number; value: number | null; non_finite: string | null; at: number };
  series_buckets: SeriesId & Tally & { run_id: string; width: number; bucket: number };
  samples: OfRun & { step: number | null; sample: Json };
}

/** The database, or a transaction on it. Inside a transaction, using the outer handle hangs SQLite. */
export type Db = Kysely<Tables>;
