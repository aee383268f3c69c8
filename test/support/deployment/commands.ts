import { resolveConfig } from '../../../src/recipes/config.ts';
import type { CommandRequest, Recipe } from '../../../src/recipes/recipe.ts';

export interface Job {
  operation?: string;
  set?: string[];
  resources?: object;
  serving?: object;
  sandbox?: object;
}

/** The command for the method's own template, on two emulated nodes of four GPUs. */
export function commandOf(
  recipe: Recipe,
  { operation = 'train', set = [], resources, serving, sandbox }: Job = {},
): string[] {
  const { values, name } = resolveConfig(recipe, {
    experiment: 'a',
    config: recipe.template['config.yaml'] ?? '',
    set,
  });
  return recipe.command({
    operation,
    config: values,
    configName: name,
    resources: {
      profile: 'h200',
      executor: 'local',
      nodes: 2,
      gpus_per_node: 4,
      gpus: 8,
      pools: [{}],
      overrides: [],
      ...resources,
    },
    environment: {
      owner: 'team',
      name: 'sums',
      version: '1.0.0',
      serving: { driver: 'native', verifier: { kind: 'plugin', entry: 'builtin:exact' }, ...serving },
    },
    hasTools: serving !== undefined && 'tools' in serving,
    lineage: { input_run_id: 'run-1' },
    sandbox,
  } as unknown as CommandRequest);
}
