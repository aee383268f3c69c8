import type { Turn } from '../../../contract/episode.ts';
import type { Answer, TurnResult } from '../../driver.ts';
import { WorkspaceEpisode } from '../../workspaces/episode.ts';
import type { EpisodeWorkspace } from '../../workspaces/episode-workspace.ts';

/** Harbor's `agent.timeout_sec` counts only the tools' time here, so that a busy inference server changes no score. */
export class HarborEpisode extends WorkspaceEpisode {
  #leftMs: number;

  constructor(workspace: EpisodeWorkspace, score: WorkspaceEpisode['score'], timeoutS = Number.POSITIVE_INFINITY) {
    super(workspace, score);
    this.#leftMs = 1000 * timeoutS;
  }

  override async takeTurn(turn: Turn, deadline: number, answer: Answer): Promise<TurnResult> {
    const startedAt = performance.now();
    const result = await super.takeTurn(turn, deadline, answer);
    this.#leftMs -= performance.now() - startedAt;
    return { ...result, done: result.done || this.#leftMs <= 0 };
  }
}
