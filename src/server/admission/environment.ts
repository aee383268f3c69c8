import { TrainplaneError } from '../../contract/errors.ts';
import type { JobEnvironment } from '../../contract/job-spec.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { type Operation, SPLIT_OF } from '../../contract/operation.ts';
import { formatReference } from '../../contract/reference.ts';
import { describeEnvironment } from '../../contract/run-environment.ts';
import { placementOf, traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { requireJudge } from '../judge/use.ts';
import { detailsOf, pin, resolveArtifact } from '../registry/artifacts.ts';
import { requireEvalGrant } from '../registry/shares.ts';
import type { Applicant } from './applicant.ts';
import { admitHarness } from './harness.ts';
import type { Named } from './mix.ts';
import { pinRubric } from './scoring.ts';

/** Resolves each reference for the submitter, to the one split that the operation decides. */
export async function admitEnvironments(
  applicant: Applicant,
  operation: Operation,
  named: Named[],
): Promise<JobEnvironment[]> {
  const environments: JobEnvironment[] = [];
  for (const one of named) environments.push(await admitEnvironment(applicant, operation, one));
  return environments;
}

async function admitEnvironment(
  { db, user, settings }: Applicant,
  operation: Operation,
  { ref, weight }: Named,
): Promise<JobEnvironment> {
  const split = SPLIT_OF[operation];
  if (!split) throw new TrainplaneError('invalid_input', 'An export has no environment. Leave --environment out.');
  const row = await resolveArtifact(db, user.name, 'environment', ref);
  const details = detailsOf(row);
  const manifest = details.manifest as Manifest;
  if (split === 'eval') await requireEvalGrant(db, user.name, row);
  const placement = placementOf(manifest, split, formatReference(row));
  if ('url' in placement) {
    const { owner, name, version, digest } = row;
    return { owner, name, version, digest, split, ...placement };
  }
  const { serving } = placement;
  if (traitsOf(serving).needs.rubric) requireJudge(settings, `${formatReference(row)} is scored by a rubric, which`);
  const served = {
    ...pin(row, split),
    protocol: manifest.protocol,
    serving,
    harness: await admitHarness(db, row, manifest),
    tasks_digest: details.tasks_digests?.[split] ?? '',
    task_count: details.splits?.[split] ?? 0,
    images: details.images?.[split],
  };
  return { ...served, weight, rubric: await pinRubric(db, served) };
}

export function requireProtocolOf(recipe: Recipe, environments: JobEnvironment[]): void {
  const environment = environments
    .map(describeEnvironment)
    .find(({ protocol }) => !recipe.protocols.includes(protocol));
  if (!environment) return;
  const able = RECIPES.filter(
    ({ protocols, requireDatasets }) => protocols.includes(environment.protocol) && !requireDatasets,
  ).map(({ name }) => name);
  throw new TrainplaneError(
    'protocol_unsupported',
    `${environment.ref} uses the protocol "${environment.protocol}", which ${recipe.name} cannot drive. ` +
      `Choose another environment, or one of the methods ${able.join(', ')}.`,
  );
}
