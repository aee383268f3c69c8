import type { Maintenance } from '../../contract/api/queue.ts';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { audit } from '../accounts/audit.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import { activeHolding } from './usage.ts';

/** It takes the scheduler's lock, so no server starts a run once this has returned. Draining again changes the reason. */
export function drain(db: Db, actor: string, reason: string | undefined): Promise<void> {
  return exclusively(db, 'queue', async (tx) => {
    await tx
      .insertInto('maintenance')
      .values({ id: 1, reason: reason ?? null, drained_by: actor, since: now() })
      .onConflict((conflict) => (reason ? conflict.column('id').doUpdateSet({ reason }) : conflict.doNothing()))
      .execute();
    await audit(tx, actor, { action: 'maintenance', subject: 'drain', detail: reason });
  });
}

export function resumeQueue(db: Db, actor: string): Promise<void> {
  return exclusively(db, 'queue', async (tx) => {
    const { numDeletedRows } = await tx.deleteFrom('maintenance').executeTakeFirst();
    if (numDeletedRows) await audit(tx, actor, { action: 'maintenance', subject: 'resume' });
  });
}

/** What a queued run says while the queue is drained. */
export async function maintenanceNotice(db: Db): Promise<string | undefined> {
  const drained = await db.selectFrom('maintenance').select('reason').executeTakeFirst();
  const why = drained?.reason ? `: ${drained.reason.replace(/\.$/, '')}` : '';
  return drained && `Held for maintenance${why}. No job starts until an administrator resumes the queue.`;
}

export async function maintenanceStatus(db: Db): Promise<Maintenance> {
  const at = Date.now();
  const drained = await db.selectFrom('maintenance').selectAll().executeTakeFirst();
  const { queued } = await db
    .selectFrom('runs')
    .select(({ fn }) => fn.countAll().as('queued'))
    .where('state', '=', 'queued')
    .executeTakeFirstOrThrow();
  const active = await db
    .selectFrom('runs')
    .selectAll()
    .where('state', 'in', ACTIVE_STATES)
    .orderBy('ordinal')
    .execute();
  const ends = active.map((run) => activeHolding(run, at).endsBy ?? Infinity);
  const timeOrNull = (time = Infinity) => (Number.isFinite(time) ? new Date(time).toISOString() : null);
  return {
    draining: drained !== undefined,
    reason: drained?.reason ?? null,
    drained_by: drained?.drained_by ?? null,
    since: drained?.since ?? null,
    queued: Number(queued),
    running: active.map(({ id, submitter, experiment, state, gpus }, index) => ({
      run_id: id,
      user: submitter,
      experiment,
      state: state as (typeof ACTIVE_STATES)[number],
      gpus,
      ends_by: timeOrNull(ends[index]),
    })),
    idle_by: timeOrNull(Math.max(at, ...ends)),
  };
}
