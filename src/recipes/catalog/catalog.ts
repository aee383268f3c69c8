import { createHash } from 'node:crypto';
import { TrainplaneError } from '../../contract/errors.ts';
import type { RecipeIdentity } from '../../contract/job-spec.ts';
import type { JsonObject } from '../../contract/json.ts';
import { suggestion } from '../../text/spelling.ts';
import { axolotlGrpo } from '../axolotl/grpo.ts';
import { profileCheck } from '../builtin/doctor.ts';
import { endpointEval, endpointRollout } from '../builtin/endpoint.ts';
import { custom } from '../custom/recipe.ts';
import { nemoRlGrpo } from '../nemo-rl/grpo.ts';
import type { Recipe } from '../recipe.ts';
import { skyrlGrpo } from '../skyrl/grpo.ts';
import { trlDpo } from '../trl/dpo.ts';
import { trlGrpo } from '../trl/grpo.ts';
import { trlKto } from '../trl/kto.ts';
import { trlSft } from '../trl/sft.ts';
import { unslothGrpo } from '../unsloth/grpo.ts';
import { verlGrpo } from '../verl/grpo.ts';

export const RECIPES: Recipe[] = [
  custom,
  trlGrpo,
  trlSft,
  trlDpo,
  trlKto,
  unslothGrpo,
  axolotlGrpo,
  nemoRlGrpo,
  skyrlGrpo,
  verlGrpo,
];

export function findRecipe(name: string): Recipe {
  const recipe = [...RECIPES, endpointEval, endpointRollout, profileCheck].find((candidate) => candidate.name === name);
  if (recipe) return recipe;
  const known = RECIPES.map((candidate) => candidate.name);
  throw new TrainplaneError('not_found', `There is no method "${name}". ${suggestion(name, known)}`);
}

/** The method whose runtime, image and variables a job of this recipe gets. */
export function runtimeOwnerOf(recipe: Recipe, config: JsonObject): Recipe {
  const other = recipe.borrowsRuntimeOf?.(config);
  return other ? findRecipe(other) : recipe;
}

/** The digest covers what decides how a job runs, and not the wording of its help or template. */
export function identityOf({ name, version, frameworkVersion, runtimeId, parameters }: Recipe): RecipeIdentity {
  const declaration = JSON.stringify([name, version, frameworkVersion, runtimeId, Object.keys(parameters).sort()]);
  return {
    name,
    version,
    digest: `sha256:${createHash('sha256').update(declaration).digest('hex')}`,
    framework: name.split('/')[0] ?? name,
    framework_version: frameworkVersion,
    runtime_id: runtimeId,
  };
}

/** The recipe that an experiment is locked to. One that has changed since is refused. */
export function lockedRecipe(lock: { name: string; digest: string }, experiment: string): Recipe {
  const recipe = findRecipe(lock.name);
  if (identityOf(recipe).digest === lock.digest) return recipe;
  throw new TrainplaneError(
    'recipe_drift',
    `${experiment} is locked to another build of ${lock.name} than this one (${recipe.version}), so it might not ` +
      `run as it did. To accept this one, run "tp recipe upgrade ${experiment}".`,
  );
}
