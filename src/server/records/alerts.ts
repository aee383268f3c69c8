// A run's alerts, each with the time in which it applied.
import type { RunAlert } from '../../contract/api/alerts.ts';
import type { Db } from '../db/tables.ts';
import { withInferredEnd } from './inferred-ends.ts';

export async function readAlerts(db: Db, runId: string): Promise<RunAlert[]> {
  const rows = await db.selectFrom('alerts').selectAll().where('run_id', '=', runId).orderBy('seq').execute();
  const alerts: RunAlert[] = [];
  for (const row of rows) {
    const isInferred = row.subject === null;
    const { code, message, raised_at, ended_at, first_step, last_step } =
      isInferred && !row.ended_at ? await withInferredEnd(db, row) : row;
    alerts.push({
      code,
      message,
      raised_at: raised_at ?? undefined,
      over: isInferred && !ended_at ? undefined : Boolean(ended_at),
      // An inferred end has only the time at which it was noticed.
      ended_at: isInferred ? undefined : (ended_at ?? undefined),
      first_step: first_step ?? undefined,
      last_step: last_step ?? undefined,
    });
  }
  return alerts;
}
