// Deleting runs by filter has two steps, a preview and then a list of ids, so that what is confirmed is what goes.
import type { RunDeletion, RunFilter } from '../../contract/api/storage.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { withRunSizes } from '../db/run-sizes.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { requireOwnRun } from '../records/queries.ts';
import { measureRun, measureRuns } from '../registry/run-sizes.ts';
import { MEASURING_WAIT_MS } from '../registry/storage-quota.ts';
import { deleteRun, obstacleTo, readersByRun } from '../runs/delete.ts';
import type { Services } from '../services/services.ts';
import { waitAtMost } from '../services/waiting.ts';
import { requireOwnerFor } from './report.ts';

export async function previewDeletion(services: Services, user: UserRow, filter: RunFilter): Promise<RunDeletion> {
  const { db } = services;
  const { run: id, older_than_s, states, experiment, sweep } = filter;
  if (Object.values(filter).every((value) => value === undefined))
    throw new TrainplaneError('invalid_input', 'Give a filter, such as an age. With none, every run would match.');
  const owner = id ? (await requireOwnRun(db, user, id)).owner : (filter.user ?? user.name);
  await requireOwnerFor(db, user, owner);
  await waitAtMost(MEASURING_WAIT_MS, measureRuns(services, owner));

  let query = listed(db).where('owner', '=', owner).where('deleted_at', 'is', null).orderBy('ordinal');
  if (id) query = query.where('id', '=', id);
  if (states) query = query.where('state', 'in', states);
  if (experiment) query = query.where('experiment', '=', experiment);
  if (sweep) query = query.where('sweep_id', '=', sweep);
  if (older_than_s !== undefined)
    query = query.where('ended_at', '<=', new Date(Math.max(0, Date.now() - older_than_s * 1000)).toISOString());

  const deletion: RunDeletion = { runs: [], skipped: [], bytes: 0 };
  const readers = await readersByRun(db);
  for (const run of await query.execute()) {
    const reason = await obstacleTo(db, run, readers.get(run.id) ?? [], { user, overridesQueued: id !== undefined });
    if (reason) deletion.skipped.push({ run_id: run.id, reason });
    else add(deletion, run, run.output_bytes === null ? null : run.output_bytes + (run.record_bytes ?? 0));
  }
  return deletion;
}

/** A run that has come into use since the preview is skipped. Their records are left for `purgeRuns`. */
export async function deleteRuns(services: Services, user: UserRow, ids: string[]): Promise<RunDeletion> {
  const deletion: RunDeletion = { runs: [], skipped: [], bytes: 0 };
  for (const id of new Set(ids)) {
    try {
      const run = await requireOwnRun(services.db, user, id);
      const stored = await listed(services.db).where('id', '=', id).executeTakeFirstOrThrow();
      const { output_bytes, record_bytes } = stored.output_bytes === null ? await measureRun(services, run) : stored;
      await deleteRun(services, run, { user });
      add(deletion, run, (output_bytes ?? 0) + (record_bytes ?? 0));
    } catch (error) {
      if (!(error instanceof TrainplaneError && error.isRefusal)) throw error;
      deletion.skipped.push({ run_id: id, reason: error.message });
    }
  }
  return deletion;
}

function listed(db: Db) {
  return withRunSizes(db)
    .selectFrom('runs')
    .select(['id', 'owner', 'experiment', 'state', 'ended_at', 'output_bytes', 'record_bytes']);
}

function add(
  deletion: RunDeletion,
  { id, owner, experiment, state, ended_at }: Pick<RunRow, 'id' | 'owner' | 'experiment' | 'state' | 'ended_at'>,
  bytes: number | null,
): void {
  deletion.runs.push({ run_id: id, user: owner, experiment, state, ended_at, bytes });
  deletion.bytes += bytes ?? 0;
}
