import { isOneMachine } from '../../contract/executor.ts';
import { isFinal } from '../../contract/run-state.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/**
 * Whether this server is the one to start, watch and clear away the run. That is the one that admitted it, until that
 * is away. A job on the absent server's own machine waits for it, unless someone gives up and stops the job.
 */
export async function takeCustody({ db, presence }: Services, run: RunRow): Promise<boolean> {
  if (run.replica === presence.id) return true;
  if (run.replica && presence.hasPeers) {
    const isOnItsMachine = run.executor_handle !== null && isOneMachine(specOf(run).resources.executor);
    if (isOnItsMachine && !run.stop_requested_at && !isFinal(run.state)) return false;
    if (!(await presence.isAway(run.replica))) return false;
  }
  const { numUpdatedRows } = await db
    .updateTable('runs')
    .set({ replica: presence.id })
    .where('id', '=', run.id)
    .where('replica', run.replica === null ? 'is' : '=', run.replica)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}
