import type { ValidationResult } from '../../contract/api/sweeps.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { requireOwnRun } from '../records/queries.ts';
import { visibleRuns } from '../registry/shares.ts';
import { requestStop } from './lifecycle.ts';
import { bestValidationOf, betterFirst } from './validation.ts';

export interface Standing {
  validation: ValidationResult | null;
  rank: number | null;
}

/** By run id. Equal results share a rank. A run that was resumed has none, as the run that went on stands for it. */
export async function standingsIn(db: Db, user: UserRow, sweepId: string): Promise<Map<string, Standing>> {
  const specs = (await runsOf(db, user, sweepId)).filter(({ operation }) => operation === 'train').map(specOf);
  const resumed = new Set(specs.flatMap(({ lineage }) => lineage.resumed_from));
  const results = new Map<string, ValidationResult | null>();
  for (const spec of specs) results.set(spec.run_id, await bestValidationOf(db, spec));
  const rivals = [...results].flatMap(([id, result]) => (result && !resumed.has(id) ? result : []));
  const rankOf = (result: ValidationResult) =>
    1 + rivals.filter((rival) => rival.metric === result.metric && betterFirst(rival, result) < 0).length;
  const metric = rivals.some((rival) => rival.metric === 'reward') ? 'reward' : 'loss';
  return new Map(
    [...results].map(([id, validation]) => [
      id,
      { validation, rank: validation?.metric === metric && !resumed.has(id) ? rankOf(validation) : null },
    ]),
  );
}

/** Gives the runs that it stopped. One transaction stops them all, so none starts on the GPUs that another has left. */
export async function stopSweep(db: Db, user: UserRow, sweepId: string): Promise<string[]> {
  for (const { id } of await runsOf(db, user, sweepId)) await requireOwnRun(db, user, id);
  return db.transaction().execute(async (tx) => {
    const stopped: string[] = [];
    for (const { id } of await runsOf(tx, user, sweepId)) {
      if (!(await requestStop(tx, id, `Stopped by ${user.name}, with the rest of ${sweepId}.`))) continue;
      await audit(tx, user.name, { action: 'stop', subject: id });
      stopped.push(id);
    }
    return stopped;
  });
}

async function runsOf(db: Db, user: UserRow, sweepId: string): Promise<RunRow[]> {
  const runs = await visibleRuns(db, user).where('sweep_id', '=', sweepId).orderBy('ordinal').execute();
  if (runs.length > 0) return runs;
  throw new TrainplaneError(
    'not_found',
    `There is no sweep "${sweepId}" that you may see. "tp job status" names a run's sweep.`,
  );
}
