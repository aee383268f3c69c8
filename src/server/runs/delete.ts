import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { ACTIVE_STATES, isFinal } from '../../contract/run-state.ts';
import { removeTree } from '../../files/trees.ts';
import { audit } from '../accounts/audit.ts';
import { actsFor } from '../accounts/groups.ts';
import { exclusively, now } from '../db/ordering.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import { specOrProblem } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { visibleRuns } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { transition } from './lifecycle.ts';

export interface Deleter {
  /** Absent for retention. */
  user?: UserRow;
  /** Set where the run is deleted by name. Other users' queued runs that read it then fail, and do not prevent it. */
  overridesQueued?: boolean;
}

const UNMEASURED = { output_bytes: null, record_bytes: null, package_digest: null, package_bytes: null };

/**
 * Marks the run as deleted, and removes its output. Its records are left for `purgeRuns`. The run's row stays,
 * unlisted, for lineage and for accounting.
 */
export async function deleteRun(services: Services, run: RunRow, deleter: Deleter = {}): Promise<void> {
  const { db, storageRoot, runChanges } = services;
  const actor = deleter.user?.name ?? 'retention';
  // With the queue's lock, a reader that is found queued stays so.
  const failed = await exclusively(db, 'queue', async (tx) => {
    const readers = (await readersByRun(tx)).get(run.id) ?? [];
    const obstacle = await obstacleTo(tx, run, readers, deleter);
    if (obstacle) throw new TrainplaneError('wrong_state', obstacle);
    const reason = `It needs ${run.id}, which was deleted before this run started. Submit it anew, from another run.`;
    for (const { id } of readers) {
      if (await transition(tx, id, 'failed', { reason, ended_at: now() }))
        await audit(tx, actor, { action: 'stop', subject: id, detail: `it needed ${run.id}` });
    }
    const { numUpdatedRows } = await withRunSizes(tx)
      .updateTable('runs')
      .set({ deleted_at: now(), hparams: '{}', ...UNMEASURED })
      .where('id', '=', run.id)
      .where('deleted_at', 'is', null)
      .executeTakeFirst();
    if (numUpdatedRows > 0) await audit(tx, actor, { action: 'delete', subject: run.id });
    return readers;
  });
  for (const { id } of failed) runChanges.emit(id);
  await removeTree(runLayout(storageRoot, run.id).run);
}

/** Why the run cannot be deleted now, if it cannot. It names no run that the deleter may not see. */
export async function obstacleTo(
  db: Db,
  run: Pick<RunRow, 'id' | 'owner' | 'state'>,
  readers: RunRow[],
  { user, overridesQueued }: Deleter,
): Promise<string | undefined> {
  if (!isFinal(run.state)) return `${run.id} is ${run.state}. Run "tp job stop ${run.id}" first.`;
  for (const reader of readers) {
    const isOwn = reader.owner === run.owner || (user !== undefined && (await actsFor(db, user.name, reader.owner)));
    if (overridesQueued && !isOwn && reader.state === 'queued') continue;
    const needs = `still needs the output of ${run.id}`;
    if (!user || user.role === 'admin' || isOwn) return `${reader.id} ${needs}. Wait for it, or stop it.`;
    const isVisible = await visibleRuns(db, user).where('id', '=', reader.id).executeTakeFirst();
    const subject = isVisible ? `${reader.owner}'s ${reader.id}` : "Another user's run";
    if (reader.state === 'queued')
      return `${subject} is queued, and ${needs}. "tp job delete ${run.id}" deletes it anyway, and that run then fails.`;
    return (
      `${subject} is running, and ${needs}. Wait for it to end, or ask an administrator to stop it. ` +
      `To keep further runs from starting on it, revoke the share with "tp job share ${run.id} <user> --revoke".`
    );
  }
  return undefined;
}

export function liveRuns(db: Db): Promise<RunRow[]> {
  return db
    .selectFrom('runs')
    .selectAll()
    .where('state', 'in', ['queued', ...ACTIVE_STATES])
    .execute();
}

/** The queued and running runs that read each run's output or rollouts. */
export async function readersByRun(db: Db): Promise<Map<string, RunRow[]>> {
  const readers = new Map<string, RunRow[]>();
  for (const run of await liveRuns(db)) {
    const spec = specOrProblem(run);
    if (typeof spec === 'string') continue;
    for (const id of new Set([spec.rescores, spec.lineage.input_run_id, ...spec.lineage.resumed_from]))
      if (id) readers.set(id, [...(readers.get(id) ?? []), run]);
  }
  return readers;
}

/** For the runs that were marked as deleted just before a crash. */
export async function removeLeftOutputs({ db, storageRoot }: Services): Promise<void> {
  const present = new Set(await readdir(dirname(runLayout(storageRoot, 'any').run)).catch(() => []));
  for (const { id } of await db.selectFrom('runs').select('id').where('deleted_at', 'is not', null).execute())
    if (present.has(id)) await removeTree(runLayout(storageRoot, id).run);
}
