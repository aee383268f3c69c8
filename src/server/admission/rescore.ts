import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { soleServedEnvironment } from '../../contract/run-environment.ts';
import { isFinal } from '../../contract/run-state.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow, UserRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { type Admitted, newRunId } from './admit.ts';
import { withoutJob } from './completion.ts';
import { admitEnvironments } from './environment.ts';
import { admitIsolation } from './executor.ts';
import { pythonProblemOf, requireRuntimeForPlugins, requireWithinQuota } from './rules.ts';
import { admitSandbox, requireVerifierAvailable } from './scoring.ts';
import { readmitRuntimes } from './stored-runtimes.ts';

/** A new run that scores another's stored rollouts, on the same split of the version that is named. */
export async function admitRescoring(
  services: Services,
  user: UserRow,
  run: RunRow,
  ref: string | undefined,
): Promise<Admitted> {
  const earlier = specOf(run);
  const original = soleServedEnvironment(earlier);
  if (!original)
    throw new TrainplaneError('invalid_input', `${run.id} has no episodes that were scored here. Name another run.`);
  if (!isFinal(run.state))
    throw new TrainplaneError('wrong_state', `${run.id} is ${run.state}. Wait, or stop it first.`);
  if (run.scored + run.faulted === 0)
    throw new TrainplaneError('wrong_state', `${run.id} has no whole rollouts. Name another run.`);
  const { owner, name } = original;
  const settings = await services.settings.current();
  const applicant = { db: services.db, user, settings };
  // The rollouts show the tasks of the first, so it takes leave to use both.
  await admitEnvironments(applicant, { operation: run.operation, environment: run.environment ?? undefined });
  const environments = await admitEnvironments(applicant, {
    operation: run.operation,
    environment: ref ?? `${owner}/${name}`,
  });
  const environment = soleServedEnvironment({ environments });
  if (environment?.owner !== owner) {
    throw new TrainplaneError(
      'forbidden',
      `Rollouts hold the tools' state, which only ${owner} may read. Name one of their environments that is scored here.`,
    );
  }
  const [played, wanted] = [original.serving, environment.serving];
  if (played.tools !== wanted.tools || played.max_steps !== wanted.max_steps) {
    throw new TrainplaneError(
      'not_comparable',
      `${formatReference(environment)} has other tools or another step limit than these rollouts were played with, so they cannot stand for it. Play it anew.`,
    );
  }
  const scoring = { ...withoutJob(earlier, settings), environments };
  const spec: JobSpec = {
    ...scoring,
    run_id: newRunId(),
    user: user.name,
    rescores: run.id,
    env: {},
    lineage: { ...earlier.lineage, resumed_from: [] },
    isolation: await admitIsolation(services, settings, scoring),
    runtime:
      run.owner === user.name && !pythonProblemOf(scoring)
        ? (await readmitRuntimes(services, settings, scoring)).runtime
        : await services.machine.runtime(),
    judge: settings.judge ? { model: settings.judge.model } : null,
    sandbox: await admitSandbox(services, settings, scoring),
  };
  requireWithinQuota(spec, user, settings);
  requireRuntimeForPlugins(spec);
  await requireVerifierAvailable(services, settings, spec);
  return { spec, followUps: [] };
}
