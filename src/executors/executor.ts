import type { RunnerOrder } from '../contract/runner-order.ts';

/**
 * An engine that runs runners. It names its work after the run's id, so a restarted server finds it again with
 * nothing but that. Every method returns promptly, and may be called again.
 */
export interface Executor {
  start(order: RunnerOrder): Promise<void>;
  /** `absent`: never started, or destroyed. `exited`: the runner is gone. */
  inspect(runId: string): Promise<'absent' | 'alive' | 'exited'>;
  /** Asks the runner to stop its job, or with `force` kills a runner that has not ended its job. */
  stop(runId: string, options: { force: boolean }): Promise<void>;
  /** Has a runner that exited deliver what it left behind, without running the job again. False if that is hopeless. */
  recover(runId: string): Promise<boolean>;
  /** Removes all that is left of the run on the engine, but for its output and log. */
  destroy(runId: string): Promise<void>;
}
