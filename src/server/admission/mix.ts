// The rules for a submission that names several environments. integrity/admit-inputs.ts has the one about leaks.

import type { Submission } from '../../contract/api/submission.ts';
import { ENDPOINT_ROLLOUT_METHOD } from '../../contract/endpoint-methods.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobEnvironment, JobSpec } from '../../contract/job-spec.ts';
import { MAX_MIXED_ENVIRONMENTS } from '../../contract/limits.ts';
import { isMix, isWeight, WEIGHT_RULE } from '../../contract/mix.ts';
import { formatReference } from '../../contract/reference.ts';
import { describeEnvironment, servedEnvironments } from '../../contract/run-environment.ts';
import { traitsOf } from '../../environments/drivers/catalog/lookup.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { detailsOf, resolveArtifact } from '../registry/artifacts.ts';
import type { Applicant } from './applicant.ts';

export type Named = NonNullable<Submission['environments']>[number];

/** The environments that a submission names, in either of its two fields. */
export function namedIn({ environment, environments, operation, recipe }: Submission): Named[] {
  if (environment !== undefined && environments) throw invalid('Give "environment" or "environments", and not both.');
  const named: Named[] = environment === undefined ? (environments ?? []) : [{ ref: environment }];
  if (named.length > MAX_MIXED_ENVIRONMENTS)
    throw invalid(
      `A mix has at most ${MAX_MIXED_ENVIRONMENTS} environments, and this has ${named.length}. Name fewer.`,
    );
  if (operation === 'eval' && named.length > 1)
    throw invalid(
      'An evaluation takes one environment, since scores of different tasks do not add up. Run "tp eval" once for each.',
    );
  for (const { ref, weight } of named) {
    if (weight === undefined) continue;
    if (operation === 'eval') throw invalid(`An evaluation plays every task of ${ref}. Leave the weight out.`);
    if (recipe.name === ENDPOINT_ROLLOUT_METHOD)
      throw invalid(`A rollout plays every task of ${ref}. Leave the weight out.`);
    if (!isWeight(weight))
      throw invalid(`${ref} has the weight ${weight}, and ${WEIGHT_RULE}. Correct it, or leave ${ref} out.`);
  }
  return named;
}

export function requireSoundMix(recipe: Recipe, environments: JobEnvironment[]): void {
  if (!isMix({ environments })) return;
  const names = environments.map(({ owner, name }) => formatReference({ owner, name }));
  const twice = names.find((name, position) => names.indexOf(name) < position);
  if (twice) throw invalid(`${twice} is named twice. Name one version of it once, with a weight such as ${twice}=2.`);
  const apart = environments.map(describeEnvironment).find(({ protocol }) => protocol !== 'openenv');
  if (apart) {
    throw new TrainplaneError(
      'protocol_unsupported',
      `${apart.ref} uses the protocol "${apart.protocol}", and a mix is served at one URL by Trainplane's own OpenEnv server. Leave it out, or train on it alone.`,
    );
  }
  const interactive = servedEnvironments({ environments }).find(({ serving }) => traitsOf(serving).hasTools);
  const canMix = ({ mixes }: Recipe) => mixes === 'any' || (mixes === 'single replies' && !interactive);
  if (canMix(recipe)) return;
  const problem =
    recipe.mixes && interactive
      ? `${recipe.name} mixes only environments with a single reply, and ${formatReference(interactive)} has tools or a dialogue`
      : `${recipe.name} cannot train on a mix`;
  const able = RECIPES.filter(canMix).map(({ name }) => name);
  throw new TrainplaneError(
    'protocol_unsupported',
    `${problem}. Name one environment, or use one of the methods ${able.join(', ')}.`,
  );
}

/** What `--then eval` evaluates on: the run's environment, or each of a mix's that has an eval split. */
export async function evaluatedAfter({ db, user }: Applicant, spec: JobSpec): Promise<(string | undefined)[]> {
  const refs = spec.environments.map(formatReference);
  if (!isMix(spec)) return [refs[0]];
  const evaluated: string[] = [];
  for (const ref of refs)
    if (detailsOf(await resolveArtifact(db, user.name, 'environment', ref)).splits?.eval) evaluated.push(ref);
  if (evaluated.length > 0) return evaluated;
  throw new TrainplaneError(
    'split_not_declared',
    `None of ${refs.join(', ')} has an eval split, so there is nothing to evaluate on. Leave --then eval out.`,
  );
}

/** An evaluation of a run is by default on the environment that it trained on. */
export function trainedOn(run: JobSpec): Named[] {
  const refs = run.environments.map(formatReference);
  if (isMix(run))
    throw invalid(
      `${run.run_id} trained on a mix of ${refs.join(', ')}. Name the one to evaluate on with --environment.`,
    );
  return refs.map((ref) => ({ ref }));
}

const invalid = (message: string) => new TrainplaneError('invalid_input', message);
