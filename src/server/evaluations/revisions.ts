// Which revision of a built-in verifier scored a run. Only its episodes can tell, since a run that one release
// admitted may be started, or resumed, by the next.

import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { soleServedEnvironment } from '../../contract/run-environment.ts';
import type { Serving } from '../../contract/serving.ts';
import { FIRST_REVISION } from '../../contract/verifier-revision.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import type { Db } from '../db/tables.ts';
import type { AttemptRow } from './attempts.ts';

/** The revision that this build scores with. Null unless the verifier is built in. */
export function currentRevisionOf(serving: Serving): number | null {
  return traitsOf(serving).revision ?? null;
}

/** The newest revision that scored any of the attempts. With none scored, it is the one that would. */
export function revisionOf(attempts: AttemptRow[], { serving }: ServedEnvironment): number | null {
  const current = currentRevisionOf(serving);
  const scored = attempts.filter(({ status }) => status === 'scored');
  if (current === null || scored.length === 0) return current;
  return scored.reduce(
    (newest, { verifier_revision }) => Math.max(newest, verifier_revision ?? newest),
    FIRST_REVISION,
  );
}

/** Counts the attempts that an older revision scored, and whose rollouts were too large to store for scoring again. */
export async function countUnscorable(db: Db, spec: JobSpec): Promise<number> {
  const { run_id, evaluation } = spec;
  const environment = soleServedEnvironment(spec);
  const current = environment && currentRevisionOf(environment.serving);
  if (!current || !evaluation) return 0;
  const { count } = await db
    .selectFrom('episodes')
    .select((row) => row.fn.countAll().as('count'))
    .where((row) => row.and({ run_id, status: 'scored', finished: 0 }))
    .where('attempt', '<=', evaluation.samples)
    .where((row) => row(row.fn.coalesce('verifier_revision', row.lit(FIRST_REVISION)), '<', current))
    .executeTakeFirstOrThrow();
  return Number(count);
}

/** Whether this build would score the environment by a newer revision than this one. */
export function isOldRevision(revision: number | null, { serving }: ServedEnvironment): boolean {
  return revision !== null && revision < (currentRevisionOf(serving) ?? revision);
}

/** It names the version, because by default a rescoring takes the newest. */
export function rescoreCommand(runId: string, environment: string): string {
  return `tp job rescore ${runId} --environment ${environment}`;
}
