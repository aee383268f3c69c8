import type { OutsideCause } from '../contract/api/ingest.ts';
import type { RunnerConfig } from '../contract/api/runner-config.ts';
import type { NodeLaunch } from '../contract/executor.ts';
import type { UnixUser } from '../contract/isolation.ts';
import type { JobSpec } from '../contract/job-spec.ts';

/**
 * An engine that runs runners. It names its work after the run's id, so any server finds it again with nothing but
 * that. Every method returns promptly, may be called again, and throws `EngineAway` if the engine does not answer.
 * Stopping gracefully and recovering are the runner's, and so the same on every engine.
 */
export interface Executor {
  /** How long to leave between two inspections of one run. */
  readonly pollMs: number;
  /** Present if its definition says that it `exportsImages`. */
  readonly images?: ImageStore;
  /** Resolves to what it waits for, if it has not started the runner yet and must be called again. */
  start(deployment: RunDeployment, config: RunnerConfig): Promise<string | undefined>;
  /** Starts the job's nodes, once its runner has laid out what they mount. Absent where the runner starts them. */
  startNodes?(deployment: RunDeployment, launch: NodeLaunch): Promise<void>;
  /** What the engine shows at some moment after `since`, in epoch milliseconds. */
  inspect(spec: JobSpec, since: number): Promise<JobStatus>;
  /** Kills and removes all that the engine has of the run. False while any of it may still run. */
  destroy(spec: JobSpec): Promise<boolean>;
  /** Why the engine would never run this shape, if it can tell beforehand. */
  objection?(spec: JobSpec): Promise<string | undefined>;
  /** What is wrong with the engine and how to mend it, or undefined if nothing is. */
  check(): Promise<string | undefined>;
}

export interface ImageStore {
  /** The image's id, or undefined if it is still being pulled after `timeoutMs`. It throws if it cannot be had. */
  idOf(image: string, timeoutMs: number): Promise<string | undefined>;
  /** Writes the image's file system as a tar. */
  export(imageId: string, file: string): Promise<void>;
}

/** Where a run's parts lie. On a cluster these are under the storage root, which every node has at the same path. */
export interface RunDeployment {
  spec: JobSpec;
  storageRoot: string;
  privateDir: string;
  /** The real GPUs that the queue gave it, for an engine that has no scheduler of its own. */
  devices: number[];
  /** Whom its command runs as in a container. */
  user: UnixUser;
}

export interface JobStatus {
  runner: 'absent' | 'waiting' | 'running' | 'ended';
  hasLiveNodes?: boolean;
  /** Why a part of it has not started. */
  waitsFor?: string;
  /** Set if the engine ended the job. The runner sees only the effects, so this replaces the runner's own reason. */
  termination?: Termination;
  /** Why a part of the job cannot start, or ended badly. It is reported only if the runner left no exit record. */
  breakdown?: string;
  /** Whether that breakdown is a part that was killed or vanished, and not one that failed by itself. */
  isLost?: boolean;
}

/** How and why a job was ended from outside. */
export interface Termination {
  state: 'failed' | 'stopped';
  reason: string;
  /** Set if neither the job nor a person's decision about it is to blame. Only then is it retried. */
  cause?: OutsideCause;
}

/** It is taken out of the reason of a run that is retried. */
export const RESUME_ADVICE = '"tp job resume" goes on from the output.';

/** The engine did not answer, which says nothing about the runs on it. */
export class EngineAway extends Error {}

/** What an engine calls a run's work. */
export function engineName({ run_id }: Pick<JobSpec, 'run_id'>): string {
  return `trainplane-${run_id}`;
}

export function killedForMemory(who: string): Termination {
  const reason = `${who} was killed for memory (OOMKilled). Use less, or ask an administrator to raise the profile's "memory".`;
  return { state: 'failed', reason };
}
