import { expect, test } from 'vitest';
import { commandOf } from '../../test/support/trainers/recipes.ts';
import { findRecipe, RECIPES } from './catalog/catalog.ts';
import { extrasNeeded } from './extras.ts';

test.each([
  ['trl/grpo', { use_vllm: false, deepspeed: null }, [], []],
  ['trl/grpo', { use_vllm: true }, ['use_vllm=off'], []],
  ['trl/grpo', {}, ['use_vllm=true', 'deepspeed.zero_optimization.stage=3'], ['vllm', 'deepspeed']],
  ['trl/sft', { deepspeed: 'zero3.json' }, [], ['deepspeed']],
  ['unsloth/grpo', { unsloth: { fast_inference: true } }, [], ['vllm']],
  ['axolotl/grpo', { trl: { use_vllm: true } }, [], ['vllm']],
  ['axolotl/grpo', {}, ['trl={use_vllm: true}'], ['vllm']],
])('%s with %j and the overrides %j needs %j', (method, config, overrides, names) => {
  const { runtime } = findRecipe(method);
  expect(runtime && extrasNeeded(runtime, config, overrides).map(({ name }) => name)).toEqual(names);
});

test('DeepSpeed gets a launcher, even for one GPU', () => {
  const moduleOf = (set: string[]) => commandOf(findRecipe('trl/grpo'), { gpus: 1, set })[2];
  expect([moduleOf([]), moduleOf(['deepspeed=zero3.json'])]).toEqual([
    'tuneplane._methods.trl_grpo',
    'torch.distributed.run',
  ]);
});

test('every runtime that can be installed pins PyTorch', () => {
  const installable = RECIPES.filter(({ runtime }) => runtime && !runtime.manualInstall);
  const unpinned = installable.filter(({ runtime }) => !runtime?.requirements.some((one) => /^torch==/.test(one)));
  expect(unpinned.map(({ name }) => name)).toEqual([]);
});
