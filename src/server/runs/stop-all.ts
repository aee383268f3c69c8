import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { audit } from '../accounts/audit.ts';
import { exclusively } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import { requestStop } from './lifecycle.ts';

export interface Scope {
  /** Only those that have not started, and retries that are about to be queued. */
  queuedOnly?: boolean;
  /** Only those that one of these owns. A transfer may have given the others away. */
  owners?: string[];
}

/**
 * Stops the queued and live runs that a user submitted, cancels their pending retries, and gives their ids. The queued
 * ones go first, so none starts on the GPUs that another has left.
 */
export function stopRunsOf(db: Db, submitter: string, actor: string, scope: Scope): Promise<string[]> {
  return exclusively(db, 'queue', async (tx) => {
    const stopped: string[] = [];
    // A run that ends meanwhile may queue its --then steps, so this looks again until it finds nothing.
    for (let before = -1; before < stopped.length; ) {
      before = stopped.length;
      for (const id of await stoppableRunsOf(tx, submitter, scope)) {
        if (!(await requestStop(tx, id, `Stopped by ${actor}, with ${submitter}'s other runs.`))) continue;
        await audit(tx, actor, { action: 'stop', subject: id });
        stopped.push(id);
      }
    }
    return stopped;
  });
}

/** The ids of the runs that `stopRunsOf` would stop, in its order. */
export async function stoppableRunsOf(db: Db, submitter: string, { queuedOnly, owners }: Scope): Promise<string[]> {
  const runs = db.selectFrom('runs').select(['id', 'submitter', 'owner', 'ordinal']);
  const live = ACTIVE_STATES.filter((state) => state !== 'stopping');
  const kinds = [
    runs.where('state', '=', 'queued'),
    runs.where('retry_pending', '=', 1),
    ...(queuedOnly ? [] : [runs.where('state', 'in', live)]),
  ];
  const ids: string[] = [];
  for (const kind of kinds) {
    // Given the submitter or an order, SQLite may walk through a year of runs to find these few.
    const rows = (await kind.execute()).filter((run) => run.submitter === submitter);
    for (const { id, owner } of rows.sort((a, b) => a.ordinal - b.ordinal))
      if (owners?.includes(owner) ?? true) ids.push(id);
  }
  return ids;
}
