// The rules that a user may use everything that a spec names. They are checked at admission, and again at the start.

import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec, Pinned, ServedEnvironment } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { requireRun } from '../records/queries.ts';
import { resolveArtifact, versionsOf } from '../registry/artifacts.ts';
import { currentName, currentOwner } from '../registry/former-names.ts';
import { requireNothingRemoved } from '../registry/removed.ts';
import { requireEvalGrant } from '../registry/shares.ts';
import { resolveVolume } from '../registry/volumes.ts';

/** `follows` is the run that a `--then` step follows, while that is not stored yet. */
export async function requireAccess(db: Db, user: UserRow, spec: JobSpec, follows?: JobSpec): Promise<void> {
  await requireTaskAccess(db, user, spec);
  await requireNothingRemoved(db, spec);
  for (const environment of servedEnvironments(spec)) {
    const { harness, rubric } = environment;
    if (harness && 'plugin' in harness) await requireOwnerAccess(db, environment, 'plugin', harness.plugin);
    if (rubric) await requireOwnerAccess(db, environment, 'rubric', rubric);
  }
  for (const dataset of spec.datasets) await resolveArtifact(db, user.name, 'dataset', formatReference(dataset));
  for (const plugin of spec.plugins) await resolveArtifact(db, user.name, 'plugin', formatReference(plugin));
  for (const volume of spec.volumes) await resolveVolume(db, user.name, formatReference(volume));
  const { input_run_id } = spec.lineage;
  if (input_run_id && spec.command.length > 0 && !follows) await requireRun(db, user, input_run_id);
  // The rollouts show the tasks that they were played on, so the user must have access to those too.
  if (spec.rescores) await requireTaskAccess(db, user, specOf(await requireRun(db, user, spec.rescores)));
}

async function requireTaskAccess(db: Db, user: UserRow, { environments, operation }: JobSpec): Promise<void> {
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
  const owner = await currentOwner(db, environment);
  if ((await versionsOf(db, owner, { kind, owner: part.owner, name: part.name })).length > 0) return;
  const { owner: sharer } = await currentName(db, { ...part, kind });
  throw new TrainplaneError(
    'not_found',
    `${formatReference(environment)} uses the ${kind} ${formatReference(part)}, which is no longer shared with ` +
      `${owner}. Ask ${sharer} to share it again.`,
  );
}
