import type * as z from 'zod';
import type { JobSpec, Pinned, Resources, ServedEnvironment } from '../contract/job-spec.ts';
import type { JsonObject } from '../contract/json.ts';
import type { Protocol } from '../contract/manifest.ts';
import type { Operation } from '../contract/operation.ts';

/** A resumed run repeats the command, so it must name the run's folders and URLs by their job variables. */
export interface CommandRequest extends Pick<JobSpec, 'resources' | 'datasets' | 'sandbox' | 'lineage'> {
  operation: Operation;
  /** Null if the run has none, or a remote one. Of a mix, it is the first. */
  environment: ServedEnvironment | null;
  /** Whether the run's environment is someone else's service. */
  isRemote?: boolean;
  /** Whether any of its environments has tools or a dialogue, so that an episode is more than one reply. */
  hasTools: boolean;
  /** Valid by the recipe's schema. */
  config: JsonObject;
  /** How messages name config.yaml. */
  configName: string;
  /** Whether the executor runs the command on each node. Otherwise it runs once, with all of the job's GPUs. */
  runsOnEachNode: boolean;
}

/** The Python environment that a method needs. */
export interface RuntimeDefinition {
  /** The distribution that must be there, in the recipe's `frameworkVersion`. */
  distribution: string;
  /** As uv takes it, such as `>=3.12`. */
  python: string;
  /** What `tp runtime install` installs. */
  requirements: string[];
  /** What those depend on, and the method does without. */
  leftOut?: string[];
  /** Whether a requirement has kernels that were compiled against PyPI's build of PyTorch, as vLLM's are. */
  hasKernels?: boolean;
  /** What `--with` adds, by the distribution's name. */
  extras?: Record<string, Extra>;
  /** For a framework that it cannot install: what to do instead. */
  manualInstall?: string;
}

/** A package that only some configs need. Admission refuses those unless the runtime has it. */
export interface Extra {
  /** The dotted keys of config.yaml that turn it on. */
  keys: string[];
  requirements: string[];
  hasKernels?: boolean;
}

/** Where a method saves: step N is at `<folder>/<prefix>N` in the output. The other paths are below that. */
export interface CheckpointLayout {
  folder: string;
  prefix: string;
  /** The folder in Hugging Face format. */
  model: string;
  /** A pattern for the file that is written last. */
  marker: string;
}

/** A file of a dataset that a trainer might read rows from. */
export interface RowFile {
  path: string;
  /** What its first row has in each column. Absent if that is not known, and empty if it has no rows. */
  columns?: Record<string, 'text' | 'list' | 'other'>;
  /** Set for text that is not UTF-8. */
  encoding?: string;
}

export interface DatasetRequest {
  /** Valid by the recipe's schema. */
  config: JsonObject;
  /** The profile's, each as `key=value`. */
  overrides: string[];
  datasets: Pinned[];
  /** Undefined if the dataset cannot be looked into in good time. */
  filesOf(dataset: Pinned): Promise<RowFile[] | undefined>;
}

/** A method: what its config.yaml may say, and the command that follows from that. */
export interface Recipe {
  /** `framework/method` */
  name: string;
  /** Raise it whenever the same config would come to run differently; locked experiments then have to upgrade. */
  version: string;
  summary: string;
  frameworkVersion: string;
  /** `host` for a method with no `runtime`. */
  runtimeId: string;
  runtime?: RuntimeDefinition;
  /** The protocols of the environments that it can use. */
  protocols: readonly Protocol[];
  /** Which environments it can train on together, drawing by weight. Without it, a mix is refused. */
  mixes?: 'any' | 'single replies';
  /** Defaults for the job's environment, such as those that turn telemetry off. */
  variables?: Record<string, string>;
  /** Whether its command, run on every node of a cluster's job, makes one training of them all. */
  spansNodes?: boolean;
  checkpoints?: CheckpointLayout;
  /** What each key of config.yaml means. */
  parameters: Record<string, string>;
  configSchema: z.ZodType<JsonObject>;
  /** The files of a new experiment, by name. */
  template: Record<string, string>;
  /** For a recipe that runs in another method's runtime: the name of that method. */
  borrowsRuntimeOf?(config: JsonObject): string | undefined;
  /** Refuses a profile that lacks what the method needs. A resume is checked too, as the profile may have changed. */
  requireResources?(resources: Resources): void;
  /** Refuses datasets that it is sure to be unable to train on. */
  requireDatasets?(request: DatasetRequest): Promise<void>;
  /** Refuses an operation that the config does not provide for, and a job that the framework could not run. */
  command(request: CommandRequest): string[];
}
