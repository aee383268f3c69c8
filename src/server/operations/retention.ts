import { setImmediate } from 'node:timers/promises';
import { readPages } from '../../client/pages.ts';
import type { PageQuery } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { expireAudit } from '../accounts/audit.ts';
import type { Db } from '../db/tables.ts';
import { deleteRun } from '../runs/delete.ts';
import type { Services } from '../services/services.ts';
import { sweepStorage } from '../storage/sweep.ts';
import { tryEach } from '../storage/try-each.ts';
import { removeOldCapsules } from './old-capsules.ts';

const PAGE = 500;

/** Deletes old capsules and audit entries, the runs that ended more than `retention` ago, and what nothing needs. */
export function applyRetention(services: Services): Promise<void> {
  return tryEach([removeOldCapsules, expireRecords, sweepStorage].map((step) => () => step(services)));
}

async function expireRecords(services: Services): Promise<void> {
  const { db } = services;
  const { retention, audit_retention } = await services.settings.lastGood();
  if (audit_retention) await expireAudit(db, new Date(Math.max(0, Date.now() - audit_retention * 1000)));
  if (!retention) return;
  const cutoff = new Date(Date.now() - retention * 1000).toISOString();
  for await (const run of readPages((query) => runsEndedBefore(db, cutoff, query), PAGE)) {
    await deleteRun(services, run).catch(unlessInUse);
    await setImmediate();
  }
}

function runsEndedBefore(db: Db, cutoff: string, { after, limit }: PageQuery) {
  return db
    .selectFrom('runs')
    .selectAll()
    .select('ordinal as seq')
    .where('deleted_at', 'is', null)
    .where('ended_at', '<', cutoff)
    .where('ordinal', '>', after)
    .orderBy('ordinal')
    .limit(limit)
    .execute();
}

/** Another run still reads its output, so it stays until the next time. */
function unlessInUse(error: unknown): void {
  if (!(error instanceof TrainplaneError && error.code === 'wrong_state')) throw error;
}
