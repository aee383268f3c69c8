import type { Containers, NodeRequest } from './executor.ts';
import type { IsolationMode } from './isolation.ts';
import type { RunLimits } from './limits.ts';
import type { Protocol } from './manifest.ts';
import type { RemotePlay } from './openenv-play.ts';
import type { Operation, Split } from './operation.ts';
import type { Runtime } from './runtime.ts';
import type { SandboxChoice } from './sandbox.ts';
import type { Selection } from './selection.ts';
import type { Serving } from './serving.ts';
import type { TaskImages, WorkspaceTerms } from './workspace.ts';

/** Raise it with any change that a stored spec would not meet, and add an upgrade in stored-spec.ts. */
export const SPEC_VERSION = 2;

/**
 * Everything that admission decided about a run. It is stored, and nothing downstream decides again.
 * It holds secrets' names and never their values.
 */
export interface JobSpec {
  spec_version: typeof SPEC_VERSION;
  run_id: string;
  user: string;
  project: string;
  experiment: string;
  operation: Operation;
  package_digest: string;
  /** The experiment's config.yaml with `--set` and `--model` applied. The job finds it in that file's place. */
  config: string;
  /** Empty for a run that only scores stored rollouts. */
  command: string[];
  /** What config.yaml has as `model`. */
  model: string | null;
  evaluation: Evaluation | null;
  /** The run whose rollouts this one scores again. */
  rescores: string | null;
  recipe: RecipeIdentity;
  provenance: Provenance;
  resources: Resources;
  isolation: IsolationMode;
  /** Null unless the executor runs containers. */
  containers: Containers | null;
  /** What the environment's plugins run with, and the command too unless the method has a runtime of its own. */
  runtime: Runtime;
  method_runtime: Runtime | null;
  /** The method's defaults, which every other source of variables overrides. */
  method_env: Record<string, string>;
  /** Several make a mix, and those are all served here. run-environment.ts has the accessors. */
  environments: JobEnvironment[];
  judge: { model: string } | null;
  sandbox: SandboxChoice | null;
  /** Set if any of its environments has workspaces. */
  workspaces?: WorkspaceTerms;
  datasets: Pinned[];
  plugins: Pinned[];
  /** `folder` is set if the volume has been transferred. See `VolumePlace`. */
  volumes: { owner: string; name: string; folder?: string }[];
  /** With no version, it takes the next free `vN` when it is published. */
  output_dataset: { name: string; version?: string } | null;
  lineage: Lineage;
  env: Record<string, string>;
  secrets: string[];
  supervision: Supervision;
  sweep?: SweepMember;
  /** Higher goes first in the queue. By default it is 0. */
  priority?: number;
  /** How often it is resumed by itself after a lost node or a preemption. By default, never. */
  retries?: number;
}

/** A `--then` step has that of the run which it follows. */
export interface SweepMember {
  id: string;
  /** This run's value for each key of the grid, as `--set` takes it. */
  settings: Record<string, string>;
}

export interface Evaluation {
  /** How many of each task's attempts count. */
  samples: number;
  /** Only the first so many tasks are served. It is set only if that leaves some out. */
  limit?: number;
  /** The endpoint that answers in place of a checkpoint. */
  model_url?: string;
}

export interface RecipeIdentity {
  name: string;
  version: string;
  digest: string;
  framework: string;
  framework_version: string;
  runtime_id: string;
}

export interface Provenance {
  core_version: string;
  config_sha: string;
  git_commit?: string;
  git_dirty?: boolean;
}

/** One version from the registry. */
export interface Pinned {
  owner: string;
  name: string;
  version: string;
  /** The digest of its files. */
  digest: string;
  /** The digest of the one archive that this run may fetch for it. */
  archive_digest: string;
}

export type JobEnvironment = ServedEnvironment | RemoteEnvironment;

export interface ServedEnvironment extends Pinned {
  protocol: Protocol;
  serving: Serving;
  /** The digest of the split's tasks alone. Versions that differ only in their code have the same one. */
  tasks_digest: string;
  task_count: number;
  /** In training, the only tasks that are served. */
  selection?: Selection;
  /** Those of the split's workspaces. */
  images?: TaskImages;
  /** In a mix, how often its tasks are drawn, relative to the others. By default it is 1. */
  weight?: number;
  rubric: Pinned | null;
  /** Set only when the protocol is `nemo-gym`. */
  harness?: Harness;
}

/** The loop that NeMo Gym runs for each rollout: a path in the environment, or a published plugin. */
export type Harness = { path: string } | { plugin: Pinned; entrypoint?: string };

/** Someone else's service. The job is told this split's URL, and the platform sees none of its episodes. */
export interface RemoteEnvironment extends Omit<Pinned, 'archive_digest'> {
  split: Split;
  url: string;
  /** Runs of 0.2.0 have none. */
  play?: RemotePlay;
}

export interface Pool {
  name: string;
  series: string | null;
  nodes: number;
  gpus_per_node: number;
  pin_resource: string | null;
  roles: string[];
}

export interface Resources {
  /** The first profile's name. Its overrides, mounts and executor are the job's. */
  profile: string;
  /** The profile of each pool. Specs of 0.2.0 lack it. */
  profiles?: string[];
  executor: string;
  emulated: boolean;
  nodes: number;
  gpus_per_node: number;
  gpus: number;
  pools: Pool[];
  /** One for each pool. */
  requests: NodeRequest[];
  /** For each pool, the GPUs that it may be given, node by node. One of this machine is its index; others are counted. */
  candidates: string[][][];
  /** One past the machine's real GPUs. */
  first_emulated_index: number;
  overrides: string[];
  mounts: { path: string; writable: boolean }[];
  nemo_rl_dir?: string;
  time_limit_s?: number;
}

export interface Lineage {
  /** The run whose output is mounted read-only: `--init-from`, `--run-id`, or the run that a `--then` step follows. */
  input_run_id: string | null;
  /** Which of that run's checkpoints. Without it, the job chooses. */
  step?: number;
  /** The runs that this one continues, the latest first. */
  resumed_from: string[];
}

export interface Supervision {
  ingest: boolean;
  secrets_by: 'value' | 'file';
  stop_grace_s: number;
  monitor_interval_s: number;
  watchdog: { action: 'off' | 'warn' | 'stop'; grace_s: number };
  faults: FaultPolicy;
  limits: RunLimits & RunCaps;
}

/** A run that needs more is stopped. Where one is absent, as in every spec of 0.2.0, there is no cap. */
export interface RunCaps {
  episodes?: number;
  judge_tokens?: number;
}

/** Acts when at least `rate` of a step's episodes have faulted, or of the latest `window` if that is more. */
export interface FaultPolicy {
  action: 'off' | 'warn' | 'stop';
  rate: number;
  window: number;
  grace_s: number;
}

/** What a watcher of a job decides. */
export interface Ruling {
  action: 'warn' | 'stop';
  message: string;
}
