import type { Rollout } from '../../contract/episode.ts';
import { isJsonObject, stringifyJson } from '../../contract/json.ts';
import type { ServedTask } from '../../tasks/task-set.ts';
import { PluginFailure } from '../fault.ts';
import type { WorkerPool } from '../workers/pool.ts';

export interface Verdict {
  reward: number;
  details?: unknown;
  /** Of a built-in verifier. */
  revision?: number;
  undecided?: true;
  unreadable?: true;
}

/** Gives a finite reward by `deadline` (epoch milliseconds), or throws an `EpisodeFault`. There is no third way. */
export type Verifier = (
  task: ServedTask,
  rollout: Rollout,
  deadline: number,
  onReads?: OnReads,
) => Verdict | Promise<Verdict>;

/** Told what a plugin looked at, such as `task.answer`. `rollout.*` stands for all of it. */
type OnReads = (reads: string[]) => void;

export function pluginVerifier(pool: WorkerPool, exitIfConnectedAfterS?: number): Verifier {
  const more = exitIfConnectedAfterS === undefined ? '' : `,"exit_if_connected_after_s":${exitIfConnectedAfterS}`;
  return async (task, rollout, deadline, onReads) => {
    const worker = await pool.acquire(deadline);
    try {
      const request = `{"op":"verify","task":${task.json},"rollout":${stringifyJson(rollout)},"watch":${Boolean(onReads)}${more}}`;
      const { result = null, reads = [] } = await worker.request(request, deadline);
      onReads?.(reads);
      const verdict = readVerdict(result);
      if (verdict) return verdict;
      const problem = 'it returned neither a finite number, a boolean nor {reward, details}';
      throw new PluginFailure('returned', 'verifier', problem, `It returned ${stringifyJson(result).slice(0, 1000)}.`);
    } finally {
      pool.release(worker);
    }
  };
}

/** Every reward that is not built in passes through here. Undefined if `returned` holds none. */
export function readVerdict(returned: unknown): Verdict | undefined {
  const { reward, details, ...unexpected } = isJsonObject(returned) ? returned : { reward: returned, details: null };
  const isUsable = typeof reward === 'boolean' || (typeof reward === 'number' && Number.isFinite(reward));
  return isUsable && Object.keys(unexpected).length === 0
    ? { reward: Number(reward), details: details ?? undefined }
    : undefined;
}
