import type { Rollout } from '../../contract/episode.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { ServedTask } from '../../tasks/task-set.ts';
import type { OnReads } from '../driver.ts';
import { PluginFailure } from '../fault.ts';
import { readScore, type Score } from '../score.ts';
import type { Grade } from '../workspaces/episode-workspace.ts';
import type { WorkerPool } from './pool.ts';
import type { OutgoingRequest } from './protocol.ts';

/** Gives a finite reward by `deadline` (epoch milliseconds), or throws an `EpisodeFault`. `grade` comes with a workspace. */
export type Verifier = (
  task: ServedTask,
  rollout: Rollout,
  deadline: number,
  onReads?: OnReads,
  grade?: Grade,
) => Score | Promise<Score>;

export function pluginVerifier(pool: WorkerPool, exitIfConnectedAfterS?: number): Verifier {
  return async (task, rollout, deadline, onReads, grade) => {
    const request: OutgoingRequest = {
      op: 'verify',
      task,
      rollout,
      watch: Boolean(onReads),
      exit_if_connected_after_s: exitIfConnectedAfterS,
    };
    const { result, reads = [] } = await (grade
      ? grade((workspace) => pool.request(request, deadline, { workspace: () => workspace }))
      : pool.request(request, deadline));
    onReads?.(reads);
    return scoreOf(result);
  };
}

/** Throws unless a worker's result is a score. */
export function scoreOf(result: unknown = null): Score {
  const score = readScore(result);
  if (!('problem' in score)) return score;
  const detail = `It returned ${stringifyJson(result).slice(0, 1000)}.`;
  throw new PluginFailure('returned', 'verifier', score.problem, detail);
}
