import { describe, expect, test } from 'vitest';
import { commandOf, type Job } from '../../../test/support/deployment/commands.ts';
import { keyOf } from '../overrides.ts';
import type { Recipe } from '../recipe.ts';
import { skyrlGrpo } from '../skyrl/grpo.ts';
import { verlGrpo } from '../verl/grpo.ts';

/** What the framework ends up with: of two arguments for one key, the later. */
function settingsOf(recipe: Recipe, job?: Job): Record<string, string> {
  const overrides = commandOf(recipe, job).slice(4);
  return Object.fromEntries(overrides.map((override) => [keyOf(override), override.replace(/^.*?=/, '')]));
}

describe.each([
  [verlGrpo, 'actor_rollout_ref.actor.optim.lr', 'data.val_files', 'trainer.test_freq', 'actor_rollout_ref.rollout.n'],
  [
    skyrlGrpo,
    'trainer.policy.optimizer_config.lr',
    'data.val_data',
    'trainer.eval_interval',
    'generator.n_samples_per_prompt',
  ],
])('$0.name', (recipe, rate, validationFiles, validationInterval, groupSize) => {
  test('a small number stays a number, and the profile has the last word', () => {
    expect(settingsOf(recipe, { set: [`${rate}=1e-7`] })[rate]).toBe('1.0e-7');
    expect(settingsOf(recipe, { resources: { overrides: [`${rate}=0.5`] } })[rate]).toBe('0.5');
  });

  test('validates on held-back training tasks, or not at all', () => {
    expect(settingsOf(recipe)[validationFiles]).toContain('/validation.jsonl');
    const resources = { overrides: [`${validationInterval}=5`] };
    expect(settingsOf(recipe, { set: ['validation=0'], resources })[validationInterval]).toBe('-1');
    expect(() => commandOf(recipe, { set: [`${validationFiles}=eval.jsonl`] })).toThrow(
      /config.yaml:\d+: data: this sets .*, which the platform decides/,
    );
    expect(() => commandOf(recipe, { resources: { overrides: [`++${validationFiles}=x`] } })).toThrow(
      /^The profile h200 sets .*, which the platform decides/,
    );
  });

  test.each<[Job, string]>([
    [{ resources: { gpus: 0 } }, 'trains only on GPUs'],
    [{ resources: { pools: [{}, {}] } }, 'Give one --profile'],
    [{ resources: { overrides: ['learning_rate=1'] } }, 'has no such key'],
    [{ set: ['traner.seed=1'] }, 'Did you mean "trainer"?'],
    [{ set: [`${groupSize}=1`] }, 'to 2 or more'],
    [{ set: [`${groupSize}=many`] }, 'Give a whole number'],
  ])('refuses %j', (job, message) => {
    expect(() => commandOf(recipe, job)).toThrow(message);
  });

  test.each(['eval', 'export'])('%s needs no GPU', (operation) => {
    const command = commandOf(recipe, { operation, resources: { gpus: 0 } });
    expect(JSON.parse(command[3] ?? '')).toMatchObject({ checkpoints: recipe.checkpoints, max_tokens: 512 });
  });
});

describe('verl', () => {
  test('is given the topology, and logs to no third party unless asked', () => {
    expect(settingsOf(verlGrpo)).toMatchObject({
      'trainer.nnodes': '2',
      'trainer.n_gpus_per_node': '4',
      'trainer.logger': '["console","file"]',
    });
    expect(settingsOf(verlGrpo, { set: ['trainer.logger=[wandb]'] })['trainer.logger']).toBe('["wandb","file"]');
  });

  test("shares the sandbox's concurrency among the reward workers, and keeps its URL out of the spec", () => {
    const sandbox = { kind: 'fusion', url: 'https://sandbox.example/secret/run_code', concurrency: 32 };
    const limitOf = (job: Job) => settingsOf(verlGrpo, { sandbox, ...job })['reward.sandbox_fusion.max_concurrent'];
    expect([limitOf({}), limitOf({ resources: { overrides: ['reward.num_workers=2'] } })]).toEqual(['4', '16']);
    expect(commandOf(verlGrpo, { sandbox }).join(' ')).not.toContain('secret');
  });

  test.each<[Job, string]>([
    [{ serving: { tools: 'plugin/tools.py:Tools' } }, 'team/sums@1.0.0 has tools or a dialogue'],
    [{ set: ['custom_reward_function.path=mine.py'] }, 'come from --environment'],
    [{ set: ['trainer.use_v1=false'] }, 'keeps a fault from being learnt'],
    [{ set: ['actor_rollout_ref.model.lora_rank=8'] }, 'For LoRA, use trl/grpo'],
  ])('refuses %j', (job, message) => {
    expect(() => commandOf(verlGrpo, job)).toThrow(message);
  });
});

describe('SkyRL', () => {
  const parallel = (size: number) => ({ set: [`generator.inference_engine.tensor_parallel_size=${size}`] });

  test('fills the GPUs with engines', () => {
    expect(settingsOf(skyrlGrpo, parallel(2))).toMatchObject({
      'generator.inference_engine.num_engines': '4',
      'trainer.placement.ref_num_nodes': '2',
      'trainer.placement.policy_num_gpus_per_node': '4',
    });
    expect(() => commandOf(skyrlGrpo, parallel(3))).toThrow('takes 3 GPUs, and the job has 8');
  });

  test('makes room for the turns of an environment with tools', () => {
    expect(settingsOf(skyrlGrpo, { serving: { tools: 'plugin/tools.py:Tools', max_steps: 8 } })).toMatchObject({
      'generator.max_turns': '8',
      'generator.max_input_length': '4608',
    });
  });
});
