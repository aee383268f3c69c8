// The rules that a user may use everything that a spec names. A stored spec may name what is no longer shared.
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Pinned, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { Db } from '../db/tables.ts';
import { requireRun } from '../records/queries.ts';
import { resolveArtifact, versionsOf } from '../registry/artifacts.ts';
import { requireEvalGrant } from '../registry/shares.ts';
import type { Applicant } from './applicant.ts';
import { admitInputRun, admitOutputDataset, admitVolumes } from './inputs.ts';

export async function requireEnvironmentAccess(applicant: Applicant, spec: JobSpec): Promise<void> {
  await requireTaskAccess(applicant, spec);
  for (const environment of servedEnvironments(spec)) {
    const { harness, rubric } = environment;
    if (harness && 'plugin' in harness) await requireOwnerAccess(applicant.db, environment, 'plugin', harness.plugin);
    if (rubric) await requireOwnerAccess(applicant.db, environment, 'rubric', rubric);
  }
}

export async function requireInputAccess(applicant: Applicant, spec: JobSpec): Promise<void> {
  const { db, user } = applicant;
  const { operation, output_dataset: output } = spec;
  for (const dataset of spec.datasets) await resolveArtifact(db, user.name, 'dataset', formatReference(dataset));
  for (const plugin of spec.plugins) await resolveArtifact(db, user.name, 'plugin', formatReference(plugin));
  await admitVolumes(applicant, spec.volumes.map(formatReference));
  await admitOutputDataset(applicant, { operation, output_dataset: output ? formatReference(output) : undefined });
}

/** Checks the run whose output the job reads, and the run whose rollouts it scores again. */
export async function requireRunAccess(applicant: Applicant, spec: JobSpec, follows?: JobSpec): Promise<void> {
  const { input_run_id } = spec.lineage;
  if (input_run_id && spec.command.length > 0 && !follows) await admitInputRun(applicant, { input_run_id });
  if (!spec.rescores) return;
  // The rollouts show the tasks that they were played on, so the user must have access to those too.
  await requireTaskAccess(applicant, specOf(await requireRun(applicant.db, applicant.user, spec.rescores)));
}

async function requireTaskAccess({ db, user }: Applicant, { environments, operation }: JobSpec): Promise<void> {
  for (const environment of environments) {
    await resolveArtifact(db, user.name, 'environment', formatReference(environment));
    if (operation === 'eval') await requireEvalGrant(db, user.name, environment);
  }
}

/** An environment's harness and rubric are used with its owner's access. */
async function requireOwnerAccess(
  db: Db,
  environment: ServedEnvironment,
  kind: 'plugin' | 'rubric',
  part: Pinned,
): Promise<void> {
  if ((await versionsOf(db, environment.owner, { kind, owner: part.owner, name: part.name })).length > 0) return;
  throw new TrainplaneError(
    'not_found',
    `${formatReference(environment)} uses the ${kind} ${formatReference(part)}, which is no longer shared with ` +
      `${environment.owner}. Ask ${part.owner} to share it again.`,
  );
}
