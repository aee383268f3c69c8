import { expect, test } from 'vitest';
import { findRecipe, RECIPES } from './catalog/catalog.ts';
import { TRACKER_KEYS, trackersNeeded } from './trackers.ts';

test.each([
  ['trl/grpo', {}, [], []],
  ['trl/grpo', { report_to: 'wandb' }, [], ['wandb']],
  ['trl/sft', { report_to: ['tensorboard', 'mlflow', 'comet_ml'] }, [], ['tensorboard', 'mlflow', 'comet-ml']],
  ['trl/grpo', { report_to: 'all' }, [], []],
  ['trl/grpo', { report_to: 'wandb' }, ['report_to=none'], []],
  ['unsloth/grpo', {}, ['report_to=[wandb, swanlab]'], ['wandb', 'swanlab']],
  ['axolotl/grpo', { wandb_project: 'mine', use_mlflow: false }, ['use_comet=true'], ['wandb', 'comet-ml']],
  ['verl/grpo', { trainer: { logger: ['console', 'wandb'] } }, [], ['wandb']],
  ['verl/grpo', { '++trainer.logger': ['mlflow'] }, [], ['mlflow']],
  ['verl/grpo', { trainer: { logger: 'console' }, 'trainer.logger': 'wandb' }, [], []],
  ['skyrl/grpo', { trainer: { epochs: 1 }, 'trainer.logger': 'wandb' }, [], ['wandb']],
  ['skyrl/grpo', {}, ['trainer.logger=tensorboard'], ['tensorboard']],
  ['nemo-rl/grpo', { logger: { wandb_enabled: true } }, ['++logger.wandb_enabled=false'], []],
  ['nemo-rl/grpo', { logger: { '++mlflow_enabled': true } }, [], ['mlflow']],
])('%s with %j and the overrides %j needs %j', (method, config, overrides, names) => {
  const { runtime } = findRecipe(method);
  expect(runtime && trackersNeeded(runtime, config, overrides).map(({ packages }) => packages[0])).toEqual(names);
});

test("every method's framework says how its trackers are turned on", () => {
  const unlisted = RECIPES.filter(({ runtime }) => runtime && !TRACKER_KEYS[runtime.distribution]);
  expect(unlisted.map(({ name }) => name)).toEqual([]);
});
