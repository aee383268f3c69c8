// Whether an evaluation that has no score can still get one. Its report and admission must agree on that.

import type { EvaluationReport, Measurement } from '../../contract/api/evaluations.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { isFinal } from '../../contract/run-state.ts';
import { actsFor } from '../accounts/groups.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { rowOfVersion } from '../registry/removed.ts';
import { visibleRuns } from '../registry/shares.ts';
import { countUnscorable } from './revisions.ts';

type Resumption = Pick<EvaluationReport, 'complete_with' | 'complete_by' | 'resumed_as'>;

const NONE: Resumption = { complete_with: null, complete_by: null, resumed_as: null };

export async function resumptionOf(
  db: Db,
  reader: UserRow,
  run: RunRow,
  spec: JobSpec & { environments: [ServedEnvironment] },
  { score, faulted }: Measurement,
): Promise<Resumption> {
  if (score !== null || !isFinal(run.state)) return NONE;
  const successor = await successorOf(db, run);
  if (successor) {
    const visible = await visibleRuns(db, reader).where('id', '=', successor).executeTakeFirst();
    return { ...NONE, resumed_as: { run_id: visible?.id ?? null } };
  }
  const isStuck =
    lacksRollouts(run, spec, faulted) ||
    (await countUnscorable(db, spec)) > 0 ||
    (await rowOfVersion(db, { ...spec.environments[0], kind: 'environment' }))?.removed_at;
  if (isStuck) return NONE;
  return {
    ...NONE,
    complete_with: `tp job resume ${run.id}`,
    complete_by: (await actsFor(db, reader.name, run.owner)) ? null : run.owner,
  };
}

/** The latest run that took over this evaluation's attempts, even if it has been deleted. */
export async function successorOf(db: Db, { id, environment, ordinal }: RunRow): Promise<string | undefined> {
  const later = await db
    .selectFrom('runs')
    .select(['id', 'spec'])
    .where((row) => row.and({ environment, operation: 'eval' }))
    .where('ordinal', '>', ordinal)
    .where('evaluated_tasks', 'is', null)
    .orderBy('ordinal', 'desc')
    .execute();
  return later.find((other) => specOf(other).lineage.resumed_from.includes(id))?.id;
}

/** A rescoring that scored all that it was given lacks only attempts that were never played. */
export function lacksRollouts({ state }: RunRow, { rescores }: JobSpec, faulted: number): boolean {
  return Boolean(rescores) && state === 'succeeded' && faulted === 0;
}
