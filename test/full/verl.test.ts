import { beforeAll, describe, expect, test } from 'vitest';
import { verlGrpo } from '../../src/recipes/verl/grpo.ts';
import { commandOf } from '../support/deployment/commands.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import {
  advantagesOf,
  expectStopOnOutage,
  expectValidationApart,
  JOB_VARIABLES,
  prepareSite,
  rayTrainers,
} from '../support/trainers/ray-trainers.ts';
import { expectSameRewards, newExperiment, python } from '../support/trainers/trainers.ts';

const CONFIG = {
  model: '$TINY_DATA_DIR',
  validation: 0.25,
  imports: ['verl_gpus'],
  data: {
    train_batch_size: 6,
    max_response_length: 8,
    dataloader_num_workers: 0,
    filter_overlong_prompts_workers: null,
  },
  actor_rollout_ref: { actor: { ppo_mini_batch_size: 6 }, rollout: { n: 4, agent: { num_workers: 1 } } },
  trainer: { total_epochs: 2, save_freq: 1 },
  'reward.num_workers': 1,
  'transfer_queue.backend.SimpleStorage.num_data_storage_units': 1,
};

test("the template's arguments compose against verl's own config, and pass its checks", async () => {
  const set = ['validation=0', 'actor_rollout_ref.actor.optim.lr=1e-7', 'data.apply_chat_template_kwargs.+mode=7'];
  const command = commandOf(verlGrpo, { set, sandbox: { concurrency: 32 } });
  const sandbox = 'http://127.0.0.1:1/token/run_code';
  const env = { ...(await rayTrainers()), ...JOB_VARIABLES, TUNEPLANE_JOB_SANDBOX_FUSION_URL: sandbox };
  const printed = await python(env, '-c', fixture('trainers/verl_config.py'), ...command.slice(4));
  expect(JSON.parse(printed.trim().split('\n').at(-1) ?? '')).toMatchObject({
    actor_rollout_ref: { model: { path: '/a model' }, actor: { optim: { lr: 1e-7 } }, rollout: { n: 8 } },
    data: { train_files: '/rows/train.jsonl', val_files: '/rows/train.jsonl', apply_chat_template_kwargs: { mode: 7 } },
    reward: { sandbox_fusion: { url: sandbox, max_concurrent: 4 }, num_workers: 8 },
    trainer: { nnodes: 2, n_gpus_per_node: 4, default_local_dir: '/out', val_before_train: false, test_freq: -1 },
  });
});

describe.skipIf(await lacks('bubblewrap', 'network namespaces'))('verl, with a stand-in for its GPU workers', () => {
  const site = Deployment.forSuite();

  beforeAll(async () => {
    await prepareSite(site, verlGrpo, ['actor_rollout_ref.actor.optim.lr=1e-7']);
    const files = {
      'verl_gpus.py': fixture('trainers/verl_gpus.py'),
      'gpu_script.py': fixture('trainers/gpu_script.py'),
    };
    await newExperiment(site, 'agent', 'verl/grpo', CONFIG, files);
  });

  test('learns from what the platform scored and from no fault, and its checkpoint is evaluated', async () => {
    const run = await site.run('submit agent --environment echo --dataset tiny --profile h200:2');
    await expectSameRewards(site, run, 'reward', 4);
    for (const step of [1, 2]) {
      // 1, 2 and 6 have a mean of 3 and a spread of √7.
      expect(advantagesOf(run, step, 0)).toEqual({ 1: -0.756, 2: -0.378, 6: 1.134 });
      expect(advantagesOf(run, step, 1)).toEqual({ 4: 0 });
      expect(advantagesOf(run, step, 2)).toEqual({});
      expect(Object.keys(advantagesOf(run, step, 3))).toEqual(['1', '2', '3', '6']);
    }
    await expectValidationApart(site, run, [0, 1, 2]);
    expect(run.hparams).toMatchObject({
      actor_rollout_ref: { actor: { optim: { lr: 1e-7 } } },
      trainer: { nnodes: 2, n_gpus_per_node: 1, logger: ['console', 'file'] },
    });
    expect(await site.api().samples(run.run_id, {})).toContainEqual(expect.objectContaining({ step: 2 }));

    const evaluation = await site.run(`eval agent --run-id ${run.run_id} --step 1`);
    expect(evaluation.log).toContain('global_step_1/actor/huggingface (step 1)');
    expect(evaluation.episodes).toMatchObject({ scored: 3, faulted: 0 });
  });

  test('a batch with nothing but faults ends the run before any update', async () => {
    await expectStopOnOutage(site, 'no materializable trajectories');
  });
});
