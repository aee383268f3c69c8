import { isFinal } from '../../contract/run-state.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

/**
 * Whether this server should start, watch and clean up the run. A run belongs to the server that admitted it, and
 * another takes it over if that one is away. A job on the absent server's own machine is taken over only once it has
 * been asked to stop.
 */
export async function takeCustody({ db, presence }: Services, run: RunRow): Promise<boolean> {
  if (run.replica === presence.id) return true;
  if (run.replica && presence.hasPeers) {
    const isOnItsMachine = run.executor_handle !== null && capabilitiesOf(specOf(run).resources).usesServerGpus;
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
