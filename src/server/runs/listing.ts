import type { Run, RunQuery } from '../../contract/api/runs.ts';
import { specOf } from '../db/specs.ts';
import type { UserRow } from '../db/tables.ts';
import { listRuns } from '../records/queries.ts';
import { sparklineOf } from '../series/read.ts';
import type { Services } from '../services/services.ts';
import { differencesAmong } from './differences.ts';
import { standingsIn } from './sweeps.ts';
import { runView } from './view.ts';

/** The newest first, with whatever else the query asks for. */
export async function describeRuns(services: Services, user: UserRow, query: RunQuery): Promise<Run[]> {
  const { db, storageRoot } = services;
  const runs = await listRuns(db, user, query);
  const standings = query.sweep === undefined ? undefined : await standingsIn(services, user, query.sweep);
  const differences = query.differences ? differencesAmong(runs.map(specOf)) : undefined;
  return Promise.all(
    runs.map(async (run) => ({
      ...runView(run, storageRoot),
      ...standings?.get(run.id),
      differs: differences?.get(run.id),
      sparkline: query.sparklines ? await sparklineOf(db, run) : undefined,
    })),
  );
}
