import type { Confinement } from './isolation.ts';

/** What an executor leaves in a run's private folder, as `order.json`, for the runner that it starts there. */
export interface RunnerOrder {
  runId: string;
  /** The runner's credential. The trainer never gets it. */
  token: string;
  /** Where the server on this machine says that it listens. It is read for each request, as a restart may move it. */
  addressFile: string;
  storageRoot: string;
  requirementsCache: string;
  sandboxCache: string;
  /** Absent exactly when the spec says `isolation: none`. */
  confinement?: Confinement;
}

export const ORDER_FILE = 'order.json';
export const EXIT_FILE = 'exit.json';
