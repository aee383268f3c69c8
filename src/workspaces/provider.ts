// A provider makes containers, and nothing more. The shell, the tools, the diff and the rules of grading are built on
// this interface once, so that a task scores the same under every provider.
import type { Readable, Writable } from 'node:stream';
import type { Confinement } from '../contract/isolation.ts';
import type { ImageRecord, WorkspaceChoice, WorkspaceLimits } from '../contract/workspace.ts';

/** What a provider is given on the machine of the episode server. */
export interface ProviderSite {
  /** The deployment's `sandbox_image`, for a plan that names none. */
  defaultImage: string;
  /** The provider's own folder. It is removed when the run ends. */
  scratchDir: string;
  /** Outlives the run, and no job can see it. */
  cacheDir: string;
  /** The digest of the environment. What is cached for it goes when it is removed. */
  usedBy?: string;
  confinement: Confinement | undefined;
  /** The run's id. It marks what the provider makes, so that another process can remove it. */
  tag: string;
  /** What `ProviderDefinition.credentialOf` gave on the server. */
  credential?: string;
  /** A line for the job's log. */
  onNotice(line: string): void;
}

/** "host", an OCI image, or the absolute path of a folder or a tar. Or else a folder with a Dockerfile, to build. */
export type ImageSource = { name: string } | { context: string; label: string; timeoutS?: number };

/** All that decides what a new workspace holds. */
export interface ImagePlan {
  source?: ImageSource;
  /** Where commands start. It is created if need be. By default it is the image's own, or else `/workspace`. */
  workdir?: string;
  /** A folder on this machine, whose content is copied into `workdir`. */
  files?: string;
  /** A command that is run once in `workdir`, with the network. What it writes is cached. */
  setup?: string;
}

export interface ContainerOptions {
  limits: Pick<WorkspaceLimits, 'memory_bytes' | 'disk_bytes' | 'processes'>;
  /** Whether it reaches more than its own loopback. It never reaches another container. */
  hasNetwork: boolean;
}

export interface Provider {
  /** How many graders may run at once. More would slow each other down, and time out on sound work. */
  gradersAtOnce?: number;
  /** Does the slow work once, and throws a `TrainplaneError` that says what is wrong with the plan. */
  prepare(plan: ImagePlan): Promise<PreparedImage>;
  /** Removes every container and snapshot that is left. */
  close(): Promise<void>;
}

export interface PreparedImage {
  record: ImageRecord;
  workdir: string;
  /** The variables that every command starts with, `PATH` and `HOME` among them. */
  env: Record<string, string>;
  create(options: ContainerOptions): Promise<Container>;
}

/** A writable layer over an image. Its files last until `close`. Any method throws only for a failure of ours. */
export interface Container {
  /**
   * Starts the image's `bash --noprofile --norc`, which reads its script from `stdin`. It is called again after that has
   * ended, and no earlier process may be alive by then. Undefined if what the policy did has left it unable to start.
   */
  start(): Promise<Agent | undefined>;
  /** Ends every process for good, and gives what they left. */
  snapshot(): Promise<Snapshot>;
  /** Removes it and its snapshot. It may come at any moment, and again. It never throws. */
  close(): Promise<void>;
}

/** The first process of a container, which starts all the others. */
export interface Agent {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once it and every other process of the container are gone. */
  ended: Promise<Ending>;
  /** Tells the provider whether a command is running, so that it can watch an idle container less often. */
  setBusy?(isBusy: boolean): void;
  /** Whether the machine has killed any process for want of memory since this one started. */
  hasMachineRunOut?(ask: Ask): boolean | Promise<boolean>;
  /** Ends every process of the container. */
  kill(): void;
}

/** Runs a script in the agent, and gives what it printed. */
export type Ask = (script: string) => Promise<string>;

/** `exit` is `kill`, or anything else that was done from inside. `outage` is a failure of ours, and so a fault. */
export type Ending = { cause: 'exit' | 'memory' | 'disk' | 'processes' } | { cause: 'outage'; problem: string };

/** `path` is absolute. A folder is listed if it is new, or holds a change, and comes before what it holds. */
export interface Change {
  path: string;
  /** What is there in the image, and now. Undefined is nothing. Everything in a removed folder is listed too. */
  before?: EntryKind;
  after?: EntryKind;
}

export type EntryKind = 'file' | 'folder' | 'link';

/** What a container's files had become. No code of the policy's may have a say in what a new container is given. */
export interface Snapshot {
  changes: Change[];
  /** There were more than it could list. The others count as never made. */
  isCut?: boolean;
  /** What else of the policy's work it lacks, in words for the episode's record. */
  loss?: string;
  /** The first bytes of a file that `changes` lists. Of a link, it gives the destination. */
  read(side: 'before' | 'after', path: string, maxBytes: number): Promise<Buffer>;
  /** A new container of the same image, with only these changes. It may be called again, with the same ones. */
  restore(kept: Change[], options: ContainerOptions): Promise<Container>;
}

/** What admission knows of a run's workspaces. */
export interface Demand {
  /** Those that are named, the deployment's default included, and the bases of Dockerfiles. */
  images: string[];
  hasDockerfiles: boolean;
  hasSetup: boolean;
  hasNetwork: boolean;
}

/** Where the run's episode server will be. */
export interface Runner {
  isOnServer: boolean;
  isInContainer: boolean;
  /** If it is on the server's machine, where a provider can be tried. */
  trialSite?: ProviderSite;
}

export interface ProviderDefinition<Choice extends WorkspaceChoice = WorkspaceChoice> {
  /** In the server: a sentence that says why such a run cannot have its workspaces, and what to do. */
  objection(choice: Choice, demand: Demand, runner: Runner): Promise<string | undefined>;
  /** In the server: a secret that the run's episode server needs. It is never stored in the spec. */
  credentialOf?(choice: Choice): Promise<string>;
  /** In the server: removes what the run with this id has left elsewhere. It may be called again. */
  sweep?(choice: Choice, tag: string): Promise<void>;
  start(choice: Choice, site: ProviderSite): Promise<Provider>;
}
