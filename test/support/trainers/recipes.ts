import type { JsonObject } from '../../../src/contract/json.ts';
import type { Operation } from '../../../src/contract/operation.ts';
import { resolveConfig } from '../../../src/recipes/config.ts';
import type { CommandRequest, Recipe } from '../../../src/recipes/recipe.ts';

interface Submission {
  operation?: Operation;
  set?: string[];
  gpus?: number;
  overrides?: string[];
}

export function configOf(recipe: Recipe, config: string, set: string[] = []): JsonObject {
  return resolveConfig(recipe, { experiment: 'agent', config, set }).values;
}

/** The command of a new experiment that is submitted with an environment. */
export function commandOf(recipe: Recipe, { operation = 'train', set, gpus = 0, overrides = [] }: Submission) {
  return recipe.command({
    operation,
    config: configOf(recipe, recipe.template['config.yaml'] ?? '', set),
    configName: 'config.yaml',
    resources: { profile: 'test', gpus, overrides },
    environment: { serving: { driver: 'native', verifier: { kind: 'plugin', entry: 'builtin:exact' } } },
    lineage: {},
  } as CommandRequest);
}
