import type { Resumption } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { isFinal } from '../../contract/run-state.ts';
import { actsFor } from '../accounts/groups.ts';
import { followUpsOf, specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { isScoredEvaluation } from '../evaluations/report.ts';
import { latestTryOf } from '../runs/retries.ts';
import type { Plan } from './admission.ts';
import type { Applicant } from './applicant.ts';
import { completionOf } from './completion.ts';
import { redraft } from './redraft.ts';
import { readmitRuntimes } from './stored-runtimes.ts';
import { takeOver } from './take-over.ts';

/** Drafts a run that goes on from another, with the same code, versions and `--then` steps. */
export async function draftResumption(applicant: Applicant, run: RunRow, changes: Resumption = {}): Promise<Plan> {
  const earlier = await remainingWorkOf(applicant, run);
  // Refusals name the run that the user knows. A step that never ran has an id that they have not seen.
  const again = async (stored: JobSpec, lineage: JobSpec['lineage']): Promise<JobSpec> => {
    const spec = await redraft(applicant, await takeOver(applicant, { ...stored, run_id: run.id }));
    const { priority = stored.priority, retries = stored.retries } = changes;
    const runtimes = await readmitRuntimes(applicant.services, applicant.settings, { ...spec, run_id: run.id });
    // The run keeps its judge's model, so that its earlier and later rewards stay comparable.
    return { ...spec, ...runtimes, judge: stored.judge ?? spec.judge, lineage, priority, retries };
  };
  const spec = await again(earlier, { ...earlier.lineage, resumed_from: [run.id, ...earlier.lineage.resumed_from] });
  const followUps: JobSpec[] = [];
  for (const step of followUpsOf(run))
    followUps.push(await again(step, { input_run_id: spec.run_id, resumed_from: [] }));
  return { spec, followUps };
}

/** A user who has not noticed a retry would run the job twice. */
export async function requireMayResume(db: Db, user: string, run: RunRow): Promise<void> {
  if (!(await actsFor(db, user, run.owner)))
    throw new TrainplaneError('forbidden', `Only ${run.owner} can resume ${run.id}. Ask them.`);
  const latest = await latestTryOf(db, run.id);
  if (!latest.retry_pending && (latest.id === run.id || isFinal(latest.state))) return;
  throw new TrainplaneError(
    'wrong_state',
    `${run.id} is being retried. Follow that with "tp job logs ${run.id}", or end it with "tp job stop ${run.id}".`,
  );
}

async function remainingWorkOf({ db }: Applicant, run: RunRow): Promise<JobSpec> {
  const stored = specOf(run);
  if (isScoredEvaluation(stored) && isFinal(run.state)) return completionOf(db, run, stored);
  if (run.state === 'stopped' || run.state === 'failed') return stored;
  const advice =
    run.state === 'succeeded' ? `To train on from it, submit with --init-from ${run.id}.` : 'Wait, or stop it first.';
  throw new TrainplaneError(
    'wrong_state',
    `The state of ${run.id} is ${run.state}, and only a stopped or failed run resumes. ${advice}`,
  );
}
