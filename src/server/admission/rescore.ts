import { isDeepStrictEqual } from 'node:util';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, ServedEnvironment } from '../../contract/job-spec.ts';
import { isJsonObject } from '../../contract/json.ts';
import { isMix } from '../../contract/mix.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { servedEnvironments, soleServedEnvironment } from '../../contract/run-environment.ts';
import { isFinal } from '../../contract/run-state.ts';
import type { Serving } from '../../contract/serving.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow } from '../db/tables.ts';
import { countsIn } from '../records/totals.ts';
import { currentOwner, environmentKnownAs } from '../registry/former-names.ts';
import type { Plan } from './admission.ts';
import type { Applicant } from './applicant.ts';
import { admitEnvironments } from './environment.ts';
import { redraft, withoutJob } from './redraft.ts';
import { pythonProblemOf } from './rules.ts';
import { admitServerRuntime } from './runtimes.ts';
import { readmitRuntimes } from './stored-runtimes.ts';

/** Drafts a run that scores another's stored rollouts, on the same split of the version that `ref` names. */
export async function draftRescoring(applicant: Applicant, run: RunRow, ref: string | undefined): Promise<Plan> {
  const { services, settings, user } = applicant;
  const earlier = specOf(run);
  const played = isMix(earlier) ? await playedInMix(applicant.db, earlier, ref) : soleServedEnvironment(earlier);
  if (!played)
    throw new TrainplaneError('invalid_input', `${run.id} has no episodes that were scored here. Name another run.`);
  if (!isFinal(run.state))
    throw new TrainplaneError('wrong_state', `${run.id} is ${run.state}. Wait, or stop it first.`);
  const { scored, faulted } = isMix(earlier) ? countsIn(run, formatReference(played)) : run;
  if (scored + faulted === 0)
    throw new TrainplaneError('wrong_state', `${run.id} has no whole rollouts. Name another run.`);
  const environments = await admitEnvironments(applicant, run.operation, [
    { ref: ref ?? `${played.owner}/${played.name}` },
  ]);
  const owner = await currentOwner(applicant.db, played);
  requireCanRescore({ ...played, owner }, soleServedEnvironment({ environments }));

  const scoring = await redraft(applicant, { ...withoutJob(earlier), environments });
  // The earlier runtime names folders to mount, which only its own submitter may be given.
  const runtime =
    run.submitter === user.name && !pythonProblemOf(scoring)
      ? (await readmitRuntimes(services, settings, scoring)).runtime
      : await admitServerRuntime(services, scoring);
  const lineage = { ...earlier.lineage, resumed_from: [] };
  return { spec: { ...scoring, rescores: run.id, env: {}, lineage, runtime, sweep: undefined }, followUps: [] };
}

/** A mix is scored again one environment at a time, by any version of that environment. */
function playedInMix(db: Db, spec: JobSpec, ref: string | undefined): Promise<ServedEnvironment> {
  const environments = servedEnvironments(spec);
  if (ref !== undefined)
    return environmentKnownAs(db, formatReference({ ...parseReference(ref), version: undefined }), environments);
  throw new TrainplaneError(
    'invalid_input',
    `${spec.run_id} trained on a mix of ${environments.map(formatReference).join(', ')}. Name the one whose rollouts to score again with --environment.`,
  );
}

function requireCanRescore({ owner, serving: played }: ServedEnvironment, wanted: ServedEnvironment | null): void {
  if (wanted?.owner !== owner) {
    throw new TrainplaneError(
      'forbidden',
      `Rollouts hold the tools' state, which only ${owner} may read. Name one of their environments that is scored here.`,
    );
  }
  const rulesOf = ({ driver, source, tools, max_steps }: Serving) => [driver, playedBy(source), tools, max_steps];
  if (!isDeepStrictEqual(rulesOf(played), rulesOf(wanted.serving))) {
    throw new TrainplaneError(
      'not_comparable',
      `${formatReference(wanted)} has other tools, other settings of its source or another step limit than these rollouts were played with, so they cannot stand for it. Play it anew.`,
    );
  }
}

/** A source of single replies has no part in how they were played, so any version may score those of its tasks. */
function playedBy(source: Serving['source']): unknown {
  if (!source || !isJsonObject(source.exported) || source.exported.interactive) return source;
  return source.kind;
}
