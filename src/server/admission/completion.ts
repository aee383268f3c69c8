import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { countedAttempts } from '../evaluations/attempts.ts';
import { type EvaluationSpec, measurementOf } from '../evaluations/report.ts';
import { lacksRollouts, successorOf } from '../evaluations/resumption.ts';
import { countUnscorable } from '../evaluations/revisions.ts';
import { withoutJob } from './redraft.ts';

/** The spec that would complete an evaluation that has ended. Where only the verifier has work left, it has no job. */
export async function completionOf(db: Db, run: RunRow, spec: EvaluationSpec): Promise<JobSpec> {
  const { score, tasks, samples, faulted } = await measurementOf(db, run, spec);
  if (score !== null)
    throw new TrainplaneError(
      'wrong_state',
      `${run.id} has its score, so there is nothing to complete. "tp eval" starts another.`,
    );
  const unscorable = await countUnscorable(db, spec);
  if (unscorable > 0) {
    throw new TrainplaneError(
      'wrong_state',
      `An older revision of the verifier scored ${run.id}, and ${unscorable} of its attempts cannot be scored again, because the rollout was too large to store. ` +
        'An attempt is never played twice, so start another evaluation with "tp eval".',
    );
  }
  if (lacksRollouts(run, spec, faulted)) {
    throw new TrainplaneError(
      'wrong_state',
      `${spec.rescores} has no whole rollouts for the attempts that ${run.id} lacks. Complete that and rescore it again, or evaluate on this version.`,
    );
  }
  const attempts = await countedAttempts(db, run.id, samples);
  return attempts.filter(({ finished }) => finished).length === tasks * samples ? withoutJob(spec) : spec;
}

/** An evaluation is completed only once. Otherwise a user could complete it several times, and keep the best score. */
export async function requireNotCompleted(db: Db, run: RunRow): Promise<void> {
  const successor = await successorOf(db, run);
  if (successor)
    throw new TrainplaneError(
      'wrong_state',
      `${successor} has taken over the attempts of ${run.id}. Look at that run.`,
    );
}
