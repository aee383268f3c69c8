import { stringifyJson } from '../../../contract/json.ts';
import { PluginFailure } from '../../fault.ts';
import { readScore } from '../../score.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { Verifier } from '../kind.ts';

export function pluginVerifier(pool: WorkerPool, exitIfConnectedAfterS?: number): Verifier {
  return async (task, rollout, deadline, onReads) => {
    const { result = null, reads = [] } = await pool.request(
      { op: 'verify', task, rollout, watch: Boolean(onReads), exit_if_connected_after_s: exitIfConnectedAfterS },
      deadline,
    );
    onReads?.(reads);
    const score = readScore(result);
    if (!('problem' in score)) return score;
    const detail = `It returned ${stringifyJson(result).slice(0, 1000)}.`;
    throw new PluginFailure('returned', 'verifier', score.problem, detail);
  };
}
