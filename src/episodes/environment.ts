import type { EpisodeRecord, ToolDescription } from '../contract/episode.ts';
import type { Serving } from '../contract/serving.ts';
import type { Verifier } from '../environments/verifiers/kind.ts';
import type { WorkerPool } from '../environments/workers/pool.ts';
import type { TaskSet } from '../tasks/task-set.ts';
import type { Attempts } from './attempts.ts';
import type { Intake } from './intake.ts';

/** One split of an environment, loaded and ready for episodes. No wire protocol shows here. */
export interface Environment {
  serving: Serving;
  tasks: TaskSet;
  tools: ToolDescription[];
  /** What keeps a tool from being described in full. */
  toolProblems?: string[];
  /** Whether text goes to the tools' `respond`, and does not end the episode. */
  isDialogue: boolean;
  toolPool: WorkerPool | undefined;
  verify: Verifier;
  intake: Intake;
  /** In an evaluation. */
  attempts?: Attempts;
  /** Called once for each episode, before the client learns how it ended. */
  record(episode: EpisodeRecord): void;
  /** Called before each step of an evaluation's attempt, with the record that abandoning it then would leave. */
  noteStep?(episode: EpisodeRecord): void;
}
