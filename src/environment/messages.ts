import type { EnvironmentSite } from './load.ts';

/** What the runner sends its episode server, once, over their IPC channel. Closing the channel ends the server. */
export interface EpisodeServerOrder {
  site: EnvironmentSite;
  secret: string;
  /** Where episodes are appended, for the runner to ship. */
  spoolFile: string;
}

export type EpisodeServerNews =
  | { type: 'notice'; line: string }
  | { type: 'ready'; origin: string; url: string }
  | { type: 'failed'; message: string };
