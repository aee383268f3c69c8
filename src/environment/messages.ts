import type { FaultPolicy, Ruling } from '../contract/job-spec.ts';
import type { EnvironmentSite } from './load.ts';

/** What the runner sends its episode server, once, over their IPC channel. Closing the channel ends the server. */
export interface EpisodeServerOrder {
  site: EnvironmentSite;
  secret: string;
  faults: FaultPolicy;
  /** Where episodes are appended, for the runner to ship. */
  spoolFile: string;
}

export type EpisodeServerNews =
  | { type: 'notice'; line: string }
  | ({ type: 'fault-rate' } & Ruling)
  | { type: 'ready'; origin: string; url: string }
  | { type: 'failed'; message: string };
