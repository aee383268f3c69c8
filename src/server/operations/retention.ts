import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readPages } from '../../client/pages.ts';
import type { PageQuery } from '../../contract/api/runs.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit, expireAudit } from '../accounts/audit.ts';
import { packagePath } from '../archives/paths.ts';
import { specOf } from '../db/specs.ts';
import type { Db } from '../db/tables.ts';
import { deleteRun } from '../runs/delete.ts';
import type { Services } from '../services/services.ts';
import { removeOldCapsules } from './old-capsules.ts';

const PAGE = 500;
/** A package is uploaded a moment before its run exists. */
const PACKAGE_GRACE_MS = 3_600_000;

/** Deletes old capsules and audit entries, the runs that ended more than `retention` ago, and the job packages that no run has any more. */
export async function applyRetention(services: Services): Promise<void> {
  const { db, home } = services;
  await removeOldCapsules(services);
  const { retention, audit_retention } = await services.settings.lastGood();
  if (audit_retention) await expireAudit(db, new Date(Math.max(0, Date.now() - audit_retention * 1000)));
  if (!retention) return;
  const cutoff = new Date(Date.now() - retention * 1000).toISOString();
  const needed = new Set<string>();
  for await (const run of readPages((query) => keptRuns(db, query), PAGE)) {
    const isDeleted =
      run.ended_at !== null && run.ended_at < cutoff && (await deleteRun(services, run).then(() => true, unlessInUse));
    if (isDeleted) await audit(db, 'retention', { action: 'delete', subject: run.id });
    else needed.add(packagePath(home, run.submitter, specOf(run).package_digest));
  }
  for (const name of await readdir(home.packages, { recursive: true }).catch(() => [])) {
    const path = join(home.packages, name);
    const stats = needed.has(path) ? undefined : await stat(path).catch(() => undefined);
    if (stats?.isFile() && stats.mtimeMs < Date.now() - PACKAGE_GRACE_MS) await rm(path, { force: true });
  }
}

function keptRuns(db: Db, { after, limit }: PageQuery) {
  return db
    .selectFrom('runs')
    .selectAll()
    .select('ordinal as seq')
    .where('deleted_at', 'is', null)
    .where('ordinal', '>', after)
    .orderBy('ordinal')
    .limit(limit)
    .execute();
}

/** Another run still reads its output, so it stays until the next time. */
function unlessInUse(error: unknown): false {
  if (error instanceof TrainplaneError && error.code === 'wrong_state') return false;
  throw error;
}
