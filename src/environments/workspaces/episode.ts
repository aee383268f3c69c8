import type { Rollout, Turn } from '../../contract/episode.ts';
import type { WorkspaceRecord } from '../../contract/workspace.ts';
import type { Answer, DriverEpisode, TurnResult } from '../driver.ts';
import type { Score } from '../score.ts';
import { runCalls } from '../tool-schemas/calls.ts';
import type { EpisodeWorkspace } from './episode-workspace.ts';
import { WORKSPACE_TOOLS } from './tools.ts';

/** An episode whose only tools are its workspace's. A turn without a call ends it. */
export class WorkspaceEpisode implements DriverEpisode {
  readonly tools = WORKSPACE_TOOLS;
  readonly score: (rollout: Rollout, deadline: number) => Promise<Score>;
  readonly #workspace: EpisodeWorkspace;

  constructor(workspace: EpisodeWorkspace, score: WorkspaceEpisode['score']) {
    this.#workspace = workspace;
    this.score = score;
  }

  get workspace(): WorkspaceRecord | undefined {
    return this.#workspace.record;
  }

  async takeTurn({ tool_calls: calls }: Turn, deadline: number, answer: Answer): Promise<TurnResult> {
    if (calls.length === 0) return { done: true };
    return runCalls(this.tools, calls, answer, (name, given) => this.#workspace.call(name, given, deadline));
  }

  async finish(): Promise<undefined> {
    await this.#workspace.finish();
  }

  close(): Promise<void> {
    return this.#workspace.close();
  }
}
