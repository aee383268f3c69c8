import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { isFinal } from '../../contract/run-state.ts';
import { secretsFor } from '../accounts/secrets.ts';
import { followUpsOf, specOf } from '../db/specs.ts';
import type { RunRow, UserRow } from '../db/tables.ts';
import { isScoredEvaluation } from '../evaluations/report.ts';
import { requireNoEvalTasks } from '../integrity/admit-inputs.ts';
import { requireRun } from '../records/queries.ts';
import { resolveArtifact } from '../registry/artifacts.ts';
import { requireEvalGrant } from '../registry/shares.ts';
import type { Services } from '../services/services.ts';
import { type Admitted, newRunId } from './admit.ts';
import { completionOf } from './completion.ts';
import { admitIsolation } from './executor.ts';
import { admitInputRun, admitOutputDataset, admitVolumes } from './inputs.ts';
import { requireRuntimeForPlugins, requireWithinQuota } from './rules.ts';
import { admitSandbox, requireVerifierAvailable } from './scoring.ts';
import { readmitRuntimes } from './stored-runtimes.ts';

/** The same spec under a new id. Nothing is resolved anew, but what the user may use is checked again. */
export async function admitResumption(services: Services, user: UserRow, run: RunRow): Promise<Admitted> {
  if (run.owner !== user.name)
    throw new TrainplaneError('forbidden', `Only ${run.owner} can resume ${run.id}. Ask them.`);
  const stored = specOf(run);
  const settings = await services.settings.current();
  const earlier =
    isScoredEvaluation(stored) && isFinal(run.state) ? await completionOf(services, settings, run, stored) : stored;
  if (run.state !== 'stopped' && run.state !== 'failed' && earlier === stored) {
    const advice =
      run.state === 'succeeded' ? `To train on from it, submit with --init-from ${run.id}.` : 'Wait, or stop it first.';
    throw new TrainplaneError(
      'wrong_state',
      `The state of ${run.id} is ${run.state}, and only a stopped or failed run resumes. ${advice}`,
    );
  }
  const applicant = { db: services.db, user, settings };
  const pinned = {
    environment: earlier.environments,
    dataset: earlier.datasets,
    plugin: earlier.plugins,
  };
  for (const kind of ['environment', 'dataset', 'plugin'] as const) {
    for (const artifact of pinned[kind]) await resolveArtifact(services.db, user.name, kind, formatReference(artifact));
  }
  const { operation, output_dataset: output, lineage } = earlier;
  await admitVolumes(applicant, earlier.volumes.map(formatReference));
  await admitOutputDataset(applicant, { operation, output_dataset: output ? formatReference(output) : undefined });
  await admitInputRun(applicant, {
    input_run_id: earlier.command.length > 0 ? (lineage.input_run_id ?? undefined) : undefined,
  });
  await requireVerifierAvailable(services, settings, earlier);
  await secretsFor(services, earlier);
  await requireNoEvalTasks(services, earlier);
  for (const step of [earlier, ...followUpsOf(run)]) {
    if (step.operation !== 'eval') continue;
    for (const evaluated of step.environments) await requireEvalGrant(services.db, user.name, evaluated);
  }
  if (earlier.rescores) await requireRun(services.db, user, earlier.rescores);
  requireWithinQuota(earlier, user, settings);

  const again = async (spec: JobSpec): Promise<JobSpec> => ({
    ...spec,
    ...(await readmitRuntimes(services, settings, spec)),
    run_id: newRunId(),
    isolation: await admitIsolation(services, settings, spec),
    sandbox: await admitSandbox(services, settings, spec),
  });
  const spec = { ...(await again(earlier)), lineage: { ...lineage, resumed_from: [run.id, ...lineage.resumed_from] } };
  requireRuntimeForPlugins(spec);
  const following = async (step: JobSpec) => ({
    ...(await again(step)),
    lineage: { input_run_id: spec.run_id, resumed_from: [] },
  });
  return { spec, followUps: await Promise.all(followUpsOf(run).map(following)) };
}
