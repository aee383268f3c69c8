import type { EpisodeRecord } from '../contract/episode.ts';
import type { Serving } from '../contract/serving.ts';
import type { LoadedDriver } from '../environments/driver.ts';
import type { Traits } from '../environments/traits.ts';
import type { TaskSet } from '../tasks/task-set.ts';
import type { Activity } from './activity.ts';
import type { Allowance } from './allowance.ts';
import type { Attempts } from './attempts.ts';
import type { Intake } from './intake.ts';

/** One split of an environment, loaded and ready for episodes. No wire protocol shows here. */
export interface Environment {
  /** As owner/name@version. A folder that is served without a push has none. */
  ref?: string;
  /** In a mix, how often its tasks are drawn, relative to the others. By default it is 1. */
  weight?: number;
  serving: Serving;
  traits: Traits;
  tasks: TaskSet;
  driver: LoadedDriver;
  /** The environments of a mix share this, and the allowance. */
  intake: Intake;
  activity: Activity;
  /** In a run whose episodes are capped. */
  allowance?: Allowance;
  /** In an evaluation. */
  attempts?: Attempts;
  /** Called once for each episode, before the client learns how it ended. A fault comes with its request's start. */
  record(episode: EpisodeRecord, requestedAt?: number): void;
  /** Called before each turn of an evaluation's attempt, with the record that abandoning it then would leave. */
  noteStep?(episode: EpisodeRecord): void;
}
