import { expect, test } from 'vitest';
import type { JsonObject } from '../../contract/json.ts';
import type { CommandRequest } from '../recipe.ts';
import { nemoRlGrpo } from './grpo.ts';

const H200 = { profile: 'h200', nemo_rl_dir: '/opt/nemo-rl', gpus: 16, nodes: 2, gpus_per_node: 8, overrides: [] };

const commandOf = (config: JsonObject, resources: object = {}) =>
  nemoRlGrpo.command({
    operation: 'train',
    config: { model: 'a/model', ...config },
    configName: 'config.yaml',
    resources: { ...H200, ...resources },
    environment: {},
  } as unknown as CommandRequest);

test('the profile overrides the config, which overrides the defaults, and the topology is the last word', () => {
  const command = commandOf({ logger: { wandb_enabled: true }, lr: 1e-7 }, { overrides: ['lr=0.1'] });
  const ordered = [
    '++logger.wandb_enabled=false',
    'lr=1.0e-7',
    'logger.wandb_enabled=true',
    'lr=0.1',
    '++cluster.num_nodes=2',
    '++cluster.gpus_per_node=8',
  ];
  expect(command.filter((argument) => ordered.includes(argument))).toEqual(ordered);
});

test.each([undefined, 0.1])('training with validation=%s names no eval rows', (validation) => {
  const command = commandOf({ validation }).join(' ');
  expect(command).not.toContain('eval.jsonl');
  expect(command.includes('++grpo.val_period=0')).toBe(!validation);
});

test.each([
  [{}, { gpus: 0, gpus_per_node: 0 }, 'at least one GPU'],
  [{}, { gpus: 10 }, 'as many GPUs on each node'],
  [{ data: { validation: { data_path: 'test.jsonl' } } }, {}, 'config.yaml sets data.validation.data_path'],
  [{ '++env.nemo_gym.skip_verification': true }, {}, "the environment's verifier"],
  [{}, { overrides: ['~env'] }, 'The profile h200 sets env'],
])('%j with %j is refused', (config, resources, problem) => {
  expect(() => commandOf(config, resources)).toThrow(problem);
});
