import type { ValidationResult } from '../../contract/api/sweeps.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { audit } from '../accounts/audit.ts';
import { exclusively } from '../db/ordering.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { requireOwnRun } from '../records/queries.ts';
import { visibleRuns } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { requestStop } from './lifecycle.ts';
import { savedStepsOf } from './saved-steps.ts';
import { betterFirst, describeValidation, validationsOf } from './validation.ts';

export interface Standing {
  validation: ValidationResult | null;
  rank: number | null;
}

/**
 * By run id. Equal results share a rank. A run that was resumed has none, as the run that went on stands for it. Nor has
 * one without a checkpoint, unless no run has one.
 */
export async function standingsIn(services: Services, user: UserRow, sweepId: string): Promise<Map<string, Standing>> {
  const specs = (await runsOf(services.db, user, sweepId)).filter(({ operation }) => operation === 'train').map(specOf);
  const resumed = new Set(specs.flatMap(({ lineage }) => lineage.resumed_from));
  const results = new Map<string, ValidationResult | null>();
  for (const spec of specs) results.set(spec.run_id, await bestValidationOf(services, spec));
  const entrants = [...results].flatMap(([id, result]) => (result && !resumed.has(id) ? result : []));
  const alike = preferring(entrants, ({ metric }) => metric === 'reward');
  const rivals = preferring(alike, ({ saved }) => saved);
  const rankOf = (result: ValidationResult | null) =>
    result && rivals.includes(result) ? 1 + rivals.filter((rival) => betterFirst(rival, result) < 0).length : null;
  return new Map([...results].map(([id, validation]) => [id, { validation, rank: rankOf(validation) }]));
}

/** Those that pass, or all if none does. */
function preferring<Item>(items: Item[], passes: (item: Item) => boolean): Item[] {
  return items.some(passes) ? items.filter(passes) : items;
}

/** Gives the runs that it stopped. One transaction stops them all, so none starts on the GPUs that another has left. */
export async function stopSweep(db: Db, user: UserRow, sweepId: string): Promise<string[]> {
  for (const { id } of await runsOf(db, user, sweepId)) await requireOwnRun(db, user, id);
  return exclusively(db, 'queue', async (tx) => {
    const stopped: string[] = [];
    for (const { id } of await runsOf(tx, user, sweepId)) {
      if (!(await requestStop(tx, id, `Stopped by ${user.name}, with the rest of ${sweepId}.`))) continue;
      await audit(tx, user.name, { action: 'stop', subject: id });
      stopped.push(id);
    }
    return stopped;
  });
}

/** It is the step that `--step best` takes. Of a run that saved none that it validated, it is the best of those. */
async function bestValidationOf({ db, storageRoot }: Services, spec: JobSpec): Promise<ValidationResult | null> {
  const [validations, { whole }] = [await validationsOf(db, spec), await savedStepsOf(storageRoot, spec)];
  const best = validations.find(({ step }) => whole.includes(step)) ?? validations[0];
  return best ? { ...(await describeValidation(db, best)), saved: whole.includes(best.step) } : null;
}

async function runsOf(db: Db, user: UserRow, sweepId: string): Promise<RunRow[]> {
  const runs = await visibleRuns(db, user).where('sweep_id', '=', sweepId).orderBy('ordinal').execute();
  if (runs.length > 0) return runs;
  throw new TrainplaneError(
    'not_found',
    `There is no sweep "${sweepId}" that you may see. "tp job status" names a run's sweep.`,
  );
}
