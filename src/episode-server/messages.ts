import type { AlertRecord } from '../contract/api/alerts.ts';
import type { FaultPolicy } from '../contract/job-spec.ts';
import type { MixMember } from '../contract/mix.ts';
import type { ImageRecord } from '../contract/workspace.ts';
import type { StoredRollouts } from '../episodes/stored-rollouts.ts';
import type { EnvironmentSite } from './load.ts';

/** What the runner sends its episode server first, over their IPC channel. Closing the channel ends it at once. */
export interface EpisodeServerConfig {
  runId: string;
  /** Several make a mix. */
  sites: EnvironmentSite[];
  host: string;
  secret: string;
  faults: FaultPolicy;
  episodeLimit?: number;
  /** Where episodes are appended, for the runner to ship. */
  spoolFile: string;
  stored?: StoredRollouts;
}

/**
 * `hold` makes resets wait until `release`. `close` asks it to finish its diagnosis and leave.
 * `stopping` answers `episode-limit`.
 */
export type EpisodeServerCommand = 'hold' | 'release' | 'close' | 'stopping';

export type EpisodeServerEvent =
  | { type: 'notice'; line: string }
  | { type: 'alert'; alert: AlertRecord }
  /** The run is to be stopped for its faults. */
  | { type: 'fault-rate'; message: string }
  | { type: 'episode-limit'; reason: string }
  | { type: 'ready'; origin: string; url: string; members: MixMember[]; images: ImageRecord[]; notice?: string }
  /** After `ready`, once the stored rollouts are dealt with. */
  | { type: 'caught-up' }
  | { type: 'failed'; message: string };
