// The one table of job variables. A job's environment, its self-check and docs/job-variables.md all derive from it.

import { join } from 'node:path';
import type { JobSpec } from './job-spec.ts';
import { poolOfRank, realGpusOf } from './ranks.ts';
import { formatReference } from './reference.ts';
import { describeEnvironment, gymEnvironment, remoteEnvironments } from './run-environment.ts';
import { dataCacheDir, experimentDir, type RunLayout, runLayout, userCacheDir } from './run-layout.ts';
import type { Binding } from './sandbox.ts';

/** What is known only once a run is placed on a machine. */
export interface Placement {
  storageRoot: string;
  node: NodePlace;
  /** The node's GPUs, as CUDA_VISIBLE_DEVICES names them. */
  devices: (number | string)[];
  ingest?: Binding;
  judge?: Binding;
  sandbox?: Binding & { fusionUrl: string };
  environmentUrl?: string;
  /** Values by name. */
  secrets: Record<string, string>;
  /** The deployment's `extra_env`. */
  extraEnv: Record<string, string>;
}

export interface NodePlace {
  rank: number;
  /** Whether the command runs only here, once for all of the job's nodes and pools. */
  isWholeJob?: boolean;
  /** The first node, and a port that is free on it. */
  rendezvous: { address: string; port: number };
}

type Context = JobSpec & { placement: Placement; layout: RunLayout };

export interface JobVariable {
  name: string;
  meaning: string;
  /** Undefined or empty leaves the variable unset. With no `value` the name is reserved, and never set. */
  value?: (job: Context) => string | number | null | undefined;
}

const variable = (name: string, meaning: string, value?: JobVariable['value']): JobVariable => ({
  name,
  meaning,
  value,
});
const cache = (name: string) => (job: Context) => join(userCacheDir(job.placement.storageRoot, job), name);
const hubToken = (job: Context) =>
  job.supervision.secrets_by === 'value' ? job.placement.secrets.HF_TOKEN : undefined;
const environmentDir = (job: Context) => (gymEnvironment(job) ? job.layout.environment : undefined);
const environmentUrl = (job: Context) =>
  environmentDir(job) ? undefined : (remoteEnvironments(job)[0]?.url ?? job.placement.environmentUrl);
const remoteSettings = (job: Context) => {
  const [remote] = remoteEnvironments(job);
  const ofRun = job.evaluation ? { samples: job.evaluation.samples } : { faults: job.supervision.faults };
  return remote && JSON.stringify({ ...remote.play, split: remote.split, ...ofRun });
};
const ownPool = ({ resources, placement }: Context) =>
  placement.node.isWholeJob ? undefined : poolOfRank(resources, placement.node.rank);
const split = (job: Context) => job.environments.map(describeEnvironment)[0]?.split;

// biome-ignore format: a table reads best with a row to a line
export const JOB_VARIABLES: Record<string, JobVariable[]> = {
  Storage: [
    variable('TUNEPLANE_OUT_DIR', "The run's output, for checkpoints and results. It is [kept after the job ends](jobs.md#outputs), as are your two caches below", (job) => job.layout.out),
    variable('TUNEPLANE_RUN_DIR', "This run's folder, holding `out`, `work` and `logs`", (job) => job.layout.run),
    variable('TUNEPLANE_STORAGE_ROOT', "The server's storage root. A job sees only its own part", (job) => job.placement.storageRoot),
    variable('TUNEPLANE_WORK_DIR', 'The unpacked job package. It is deleted when the job ends', (job) => job.layout.work),
    variable('TUNEPLANE_EXP_DIR', "The experiment's folder in the package, where the command starts", (job) => experimentDir(job.layout, job)),
    variable('TUNEPLANE_CHECKPOINT_DIR', "Another run's output, read-only. Only with `--run-id` or `--init-from`, or on a `--then` step", ({ lineage, placement }) => lineage.input_run_id && runLayout(placement.storageRoot, lineage.input_run_id).out),
    variable('TUNEPLANE_CHECKPOINT_STEP', "The step of the checkpoint to load from that run. Only with `--step`", (job) => job.lineage.step),
    variable('TUNEPLANE_DATASET_OUT_DIR', 'Where to write the dataset that this run publishes. Only with `--output-dataset`', (job) => job.output_dataset && job.layout.outputDataset),
    variable('TUNEPLANE_DATA_CACHE', 'The shared dataset cache, read-only. A job sees only its own datasets in it', (job) => dataCacheDir(job.placement.storageRoot)),
    variable('TUNEPLANE_HUB_CACHE', 'Your cache for hubs that have no client library. It is kept between jobs', cache('hub')),
    variable('HF_HOME', 'Your Hugging Face cache, also kept between jobs. An evaluation can read both caches, but its writes are discarded', cache('huggingface')),
  ],
  Topology: [
    variable('TUNEPLANE_CLUSTER_NUM_NODES', 'The number of nodes in the job', (job) => job.resources.nodes),
    variable('TUNEPLANE_CLUSTER_GPUS_PER_NODE', "The number of the job's GPUs on this node. If pools differ on the local executor, the largest pool's number", (job) => (ownPool(job) ?? job.resources).gpus_per_node),
    variable('TUNEPLANE_CLUSTER_REAL_GPUS', 'How many of those GPUs are real. It is `0` on an emulated profile', (job) => realGpusOf(job.resources, job.placement.node)),
    variable('TUNEPLANE_CLUSTER_NODE_RANK', "This [node's](executors.md#several-nodes) rank, from 0", (job) => job.placement.node.rank),
    variable('TUNEPLANE_CLUSTER_MASTER_ADDR', 'The rendezvous address, which is that of the node with rank 0', (job) => job.placement.node.rendezvous.address),
    variable('TUNEPLANE_CLUSTER_MASTER_PORT', 'A port that was free on that node when the job started', (job) => job.placement.node.rendezvous.port),
    variable('TUNEPLANE_CLUSTER_POOL', "This node's pool. Absent for a single pool, and on the local executor", (job) => job.resources.pools.length > 1 ? ownPool(job)?.name : undefined),
    variable('TUNEPLANE_PROFILE_OVERRIDES', "A JSON array of the profile's `key=value` overrides, which are also on the training command line", (job) => JSON.stringify(job.resources.overrides)),
    variable('TUNEPLANE_POOL_TOPOLOGY', 'A JSON array giving each pool\'s `name`, `series`, `nodes`, `gpus_per_node`, `pin_resource` and `roles`. Absent for a single pool', ({ resources }) => resources.pools.length > 1 ? JSON.stringify(resources.pools) : undefined),
    variable('NRL_PIN_RESOURCE', 'The Ray custom resource that pins the job to its GPU series. Absent without GPUs', (job) => (ownPool(job) ?? job.resources.pools[0])?.pin_resource),
    variable('CLUSTER_PROFILE', 'The name of the first profile in the submission', (job) => job.resources.profile),
    variable('CUDA_VISIBLE_DEVICES', 'The GPUs that the job holds. Absent without GPUs, or `-1` if the job is also unconfined', (job) => job.placement.devices.join(',') || (job.isolation === 'none' ? '-1' : undefined)),
  ],
  Reporting: [
    variable('TUNEPLANE_JOB_ENABLED', '`1` if the job can report metrics and samples (the server setting `ingest`), otherwise `0`', (job) => Number(job.supervision.ingest)),
    variable('TUNEPLANE_JOB_ENDPOINT', 'The URL for metrics and samples. Only with `ingest`', (job) => job.placement.ingest?.endpoint),
    variable('TUNEPLANE_JOB_RUN_ID', "This run's id", (job) => job.run_id),
    variable('TUNEPLANE_JOB_TOKEN', 'The token for reporting. It works only for this run, until the run ends. Only with `ingest`', (job) => job.placement.ingest?.token),
    variable('TUNEPLANE_JOB_MONITOR_INTERVAL', 'Seconds between hardware samples', (job) => job.supervision.monitor_interval_s),
    variable('TUNEPLANE_JOB_JUDGE_ENDPOINT', "The URL of the [judge](verifiers.md#the-judge-in-a-job). Only if the server has a judge", (job) => job.placement.judge?.endpoint),
    variable('TUNEPLANE_JOB_JUDGE_TOKEN', "The judge's token, which works until the run ends", (job) => job.placement.judge?.token),
  ],
  Data: [
    variable('VOLUMES_DIR', 'Each `--volume` is at `$VOLUMES_DIR/<name>`, read-only', (job) => job.layout.volumes),
    variable('<NAME>_DATA_DIR', 'The read-only folder of each `--dataset`. NAME is the dataset name in capitals, with `_` for `-` and `.`: `alice/gsm8k-zh@v2` gives `GSM8K_ZH_DATA_DIR`', () => undefined),
  ],
  Environment: [
    variable('TUNEPLANE_JOB_ENVIRONMENT_URL', "The OpenEnv server of the run's split. The URL's path may contain a secret. Only for `openenv` and `openenv-remote`", environmentUrl),
    variable('TUNEPLANE_JOB_ENVIRONMENT_SPLIT', '`train` or `eval`, as the operation decides. Only with `--environment`', split),
    variable('TUNEPLANE_JOB_ENVIRONMENT_DIR', "The [files that NeMo Gym starts from](other-trainers.md#nemo-gym), with the run's split. Only for `nemo-gym`", environmentDir),
    variable('TUNEPLANE_JOB_ENVIRONMENT_REMOTE', "JSON that tells Trainplane's clients how to [play the service](openenv.md#a-remote-service). Only for `openenv-remote`", remoteSettings),
    variable('STARFORGE_ENVIRONMENT_URL', 'The earlier name of `TUNEPLANE_JOB_ENVIRONMENT_URL`', environmentUrl),
    variable('STARFORGE_ENVIRONMENT_SPLIT', 'The earlier name of `TUNEPLANE_JOB_ENVIRONMENT_SPLIT`', split),
    variable('STARFORGE_ENVIRONMENT_DIR', 'The earlier name of `TUNEPLANE_JOB_ENVIRONMENT_DIR`', environmentDir),
  ],
  Sandbox: [
    variable('TUNEPLANE_JOB_SANDBOX_ENDPOINT', 'The URL of the [sandbox](sandbox.md) for model-written code. These four variables are set only if the server has a sandbox', (job) => job.placement.sandbox?.endpoint),
    variable('TUNEPLANE_JOB_SANDBOX_TOKEN', "The sandbox's bearer token", (job) => job.placement.sandbox?.token),
    variable('TUNEPLANE_JOB_SANDBOX_FUSION_URL', 'The URL for Sandbox Fusion clients, ending in `/run_code`, with the token in the path', (job) => job.placement.sandbox?.fusionUrl),
    variable('TUNEPLANE_JOB_SANDBOX_FUSION_CONCURRENCY', 'How many programs the sandbox runs at once', (job) => job.sandbox?.concurrency),
  ],
  Identity: [
    variable('TUNEPLANE_RECIPE', 'The method, such as `custom/custom`', (job) => job.recipe.name),
    variable('TUNEPLANE_RECIPE_VERSION', "The method's version", (job) => job.recipe.version),
    variable('TUNEPLANE_RECIPE_DIGEST', "The method's digest, as in `recipe.lock.json`", (job) => job.recipe.digest),
    variable('TUNEPLANE_RECIPE_PLUGINS', "The experiment's plugins, as references joined by commas. Absent without plugins", (job) => job.plugins.map(formatReference).join(',')),
    variable('TUNEPLANE_FRAMEWORK', "The method's framework", (job) => job.recipe.framework),
    variable('TUNEPLANE_FRAMEWORK_VERSION', "The framework's version, or `unpinned` for `custom`", (job) => job.recipe.framework_version),
    variable('TUNEPLANE_RUNTIME_ID', "The method's [runtime](methods.md#runtimes). `host` means the machine's own Python and Node", (job) => job.recipe.runtime_id),
    variable('TUNEPLANE_CORE_VERSION', 'The version of the client that submitted', (job) => job.provenance.core_version),
    variable('NRL_RUN_ID', "This run's id", (job) => job.run_id),
    variable('NRL_SUBMIT_USER', 'The submitter', (job) => job.user),
    variable('RUN_USER', 'The submitter', (job) => job.user),
    variable('NRL_GIT_COMMIT', "The project's commit. Absent outside git", (job) => job.provenance.git_commit),
    variable('NRL_GIT_DIRTY', '`1` if the project had uncommitted changes, else `0`. Absent outside git', ({ provenance }) => provenance.git_dirty === undefined ? undefined : Number(provenance.git_dirty)),
    variable('NRL_CONFIG_SHA', 'The SHA-256 of `config.yaml` as the job sees it', (job) => job.provenance.config_sha),
    variable('NRL_TRAIN_RUN_ID', 'The id of the run that is being evaluated or exported', (job) => job.operation === 'train' ? undefined : job.lineage.input_run_id),
    variable('NEMO_RL_DIR', "NeMo-RL's folder. Only if the profile has `nemo_rl_dir`", (job) => job.resources.nemo_rl_dir),
  ],
  Secrets: [
    variable('HF_TOKEN', "Your `HF_TOKEN` secret, or else the server's token. Only with [`secrets_by: value`](server.md#secrets)", hubToken),
    variable('HUGGING_FACE_HUB_TOKEN', 'The same as `HF_TOKEN`', hubToken),
    variable('CLUSTER_SECRETS_FILE', "A file of `export NAME='value'` lines. Only with `secrets_by: file`", (job) => job.supervision.secrets_by === 'file' ? job.layout.secretsFile : undefined),
  ],
};
