import type { Confinement, UnixUser } from '../isolation.ts';
import type { ExitRecord } from './ingest.ts';

/** What the server tells a runner. It lies in the run's private folder, or under Kubernetes in a Secret. */
export interface RunnerConfig {
  runId: string;
  /** The runner's credential. The trainer never gets it. */
  token: string;
  /** On the server's own machine it is a file, read for each request, as a restart may move the server. */
  server: { addressFile: string } | { url: string };
  storageRoot: string;
  requirementsCache: string;
  /** Only on the server's own machine, where no job can reach it. */
  codeCache?: string;
  sandboxCache: string;
  /** For what the runner itself starts. Absent if that runs unconfined. */
  confinement?: Confinement;
  /** Whom the job runs as, if the runner is root and the job is not. */
  jobUser?: UnixUser;
  /** Commands that start the nodes, for an engine that leaves that to the runner. */
  nodeLaunchers?: string[][];
  /** Whether the job's nodes may wait in the engine's queue. That wait has no timeout, and is not the job's time. */
  nodesMayQueue?: boolean;
  /** For a runner that recovers: how the job ended, if the earlier runner left no record. */
  lostAs?: Omit<ExitRecord, 'ended_at'>;
}

/** Whether the runner is a plain process on the server's machine, and so runs the job's command itself. */
export function runsOnServer({ server }: RunnerConfig): boolean {
  return 'addressFile' in server;
}

export const RUNNER_CONFIG_FILE = 'order.json';
export const STARTED_FILE = 'started';
export const EXIT_FILE = 'exit.json';
/** While a runner that has never reached the server cannot, this holds `Unreachable`. */
export const UNREACHABLE_FILE = 'unreachable.json';

/** How the last line of a runner that fails begins. */
export function lastWordsOf(runId: string): string {
  return `runner of ${runId}:`;
}

export interface Unreachable {
  failingForMs: number;
  message: string;
}

/** What an executor sets for the capsule's programs. None of them reaches the job. */
export const CAPSULE_VARIABLES = {
  /** For a runner: the address at which other nodes reach its own. */
  address: 'TRAINPLANE_ADDRESS',
  runner: 'TRAINPLANE_RUNNER',
  token: 'TRAINPLANE_NODE_TOKEN',
} as const;
