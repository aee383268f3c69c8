import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { skyrlGrpo } from '../../src/recipes/skyrl/grpo.ts';
import { commandOf } from '../support/deployment/commands.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, folderOf } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import {
  advantagesOf,
  expectStopOnOutage,
  expectValidationApart,
  JOB_VARIABLES,
  prepareSite,
  pushEchoTasks,
  rayTrainers,
} from '../support/trainers/ray-trainers.ts';
import { expectSameRewards, newExperiment, python } from '../support/trainers/trainers.ts';

const CONFIG = {
  model: '$TINY_DATA_DIR',
  validation: 0.25,
  imports: ['skyrl_gpus'],
  trainer: { epochs: 2, train_batch_size: 6, ckpt_interval: 1, max_prompt_length: 200, log_mfu: false },
  generator: { n_samples_per_prompt: 4, sampling_params: { max_generate_length: 8 } },
  'data.dataloader.num_workers': 0,
};

test("the template's arguments pass SkyRL's own checks", async () => {
  const command = commandOf(skyrlGrpo, { set: ['validation=0', 'trainer.policy.optimizer_config.lr=1e-7'] });
  const script = [
    'import dataclasses, json, sys',
    'from skyrl.train.config import SkyRLTrainConfig',
    'from skyrl.train.utils import validate_cfg',
    'config = SkyRLTrainConfig.from_cli_overrides(sys.argv[1:])',
    'validate_cfg(config)',
    'print(json.dumps(dataclasses.asdict(config), default=str))',
  ];
  const env = { ...(await rayTrainers()), ...JOB_VARIABLES };
  const printed = await python(env, '-c', script.join('\n'), ...command.slice(4));
  expect(JSON.parse(printed.trim().split('\n').at(-1) ?? '')).toMatchObject({
    data: { train_data: ['/rows/train.jsonl'], val_data: [] },
    trainer: { eval_interval: -1, hf_save_interval: 50, policy: { optimizer_config: { lr: 1e-7 } } },
    generator: { inference_engine: { num_engines: 8 } },
  });
});

test("in a script of the user's, the text environment gives rewards, and a fault raises", async () => {
  const site = Deployment.forTest({}, await rayTrainers());
  await pushEchoTasks(site, 'echo');
  const script = [
    'import skyrl_gym, tuneplane.integrations.skyrl',
    'for reply in ("3", "down"):',
    '    env = skyrl_gym.make("trainplane", extras={"task_index": 5})',
    '    print(env.init([])[0], env.step(reply))',
  ];
  const experiment = site.experiment('python3 play.py', { 'play.py': script.join('\n') });
  const run = await site.ended(await site.start(`submit ${experiment} --environment echo`));
  expect(run.log).toMatch(/round 5.*'reward': 3.0, 'done': True/);
  expect(run.log).toMatch(/Fault: The task .* cannot be scored: The verifier failed/);
  expect(run).toMatchObject({ state: 'failed', episodes: { scored: 1, faulted: 1 } });
});

test('a model whose tool calls SkyRL would drop is refused', async () => {
  const script = [
    fixture('trainers/tiny_model.py'),
    'from tuneplane.integrations.skyrl.turns import turn_reader',
    'tokenizer.add_special_tokens({"additional_special_tokens": ["<tool_call>", "</tool_call>"]})',
    'turn_reader(tokenizer, [{"name": "keep", "description": "Keep.", "input_schema": {}}], {})',
  ];
  const env = { ...(await rayTrainers()), PYTHONPATH: join(INSTALL_ROOT, 'python'), PYTHONDONTWRITEBYTECODE: '1' };
  await expect(python(env, '-c', script.join('\n'), folderOf())).rejects.toThrow('which SkyRL drops');
});

describe.skipIf(await lacks('bubblewrap', 'network namespaces'))('SkyRL, with a stand-in for its GPU workers', () => {
  const site = Deployment.forSuite();

  beforeAll(async () => {
    await prepareSite(site, skyrlGrpo, ['trainer.policy.optimizer_config.lr=1e-7']);
    const files = {
      'skyrl_gpus.py': fixture('trainers/skyrl_gpus.py'),
      'gpu_script.py': fixture('trainers/gpu_script.py'),
    };
    await newExperiment(site, 'agent', 'skyrl/grpo', CONFIG, files);
  });

  test("keeps vLLM on loopback, needs no flash-attn, leaves a verifier's faults out, and its checkpoint is evaluated", async () => {
    const run = await site.run(
      'submit agent --environment echo --dataset tiny --profile h200:2 --env-var DESCRIBE_WORKER=1',
    );
    expect(run.log).toContain('a worker binds 127.0.0.1, and scores 2 tokens');
    await expectSameRewards(site, run, 'reward', 4);
    for (const step of [1, 2]) {
      expect(advantagesOf(run, step, 0)).toEqual({ 1: -2, 2: -1, 6: 3 });
      expect(advantagesOf(run, step, 1)).toEqual({ 4: 0 });
      expect(advantagesOf(run, step, 2)).toEqual({});
      expect(advantagesOf(run, step, 3)).toEqual({ 1: -2, 2: -1, 3: 0, 6: 3 });
    }
    await expectValidationApart(site, run, [0, 1, 2]);
    expect((await site.api().metrics(run.run_id, { key: 'faulted_ratio' }))[0]?.value).toBeCloseTo(8 / 24);
    expect(run.hparams).toMatchObject({
      trainer: { logger: 'console', placement: { policy_num_nodes: 2 }, policy: { optimizer_config: { lr: 1e-7 } } },
      generator: { inference_engine: { num_engines: 2 } },
    });

    const evaluation = await site.run(`eval agent --run-id ${run.run_id} --step 1`);
    expect(evaluation.log).toContain('global_step_1/policy (step 1)');
    expect(evaluation.episodes).toMatchObject({ scored: 3, faulted: 0 });
  });

  test("drives tools, scores an episode that runs out of tokens, and drops the group of a tool's fault", async () => {
    await pushEchoTasks(site, 'memory', { tools: 'plugin/echo.py:Memory' });
    const flags =
      '--set generator.max_input_length=1000 --set trainer.algorithm.grpo_norm_by_std=true --set trainer.epochs=1';
    const run = await site.run(`submit agent --environment memory --dataset tiny --profile h200:1 ${flags}`);
    const episodes = await expectSameRewards(site, run, 'reward', 4);
    const kept = (word: string) => expect.objectContaining({ arguments: { word }, result: `kept ${word}` });
    expect(episodes).toContainEqual(
      expect.objectContaining({ reward: 2, steps: [kept('2'), expect.objectContaining({ text: 'Done.' })] }),
    );
    expect(episodes).toContainEqual(expect.objectContaining({ reward: 6, steps: [kept('6')] }));
    expect(run.faults.tool).toBeGreaterThan(0);

    const call = (word: string) => `<tool_call>\n{"name": "keep", "arguments": {"word": "${word}"}}\n</tool_call>`;
    expect(advantagesOf(run, 1, 0)).toEqual({});
    // 1, 2, 3 and 6 have a mean of 3 and a spread of √(14/3). What the tool said has no loss.
    expect(advantagesOf(run, 1, 3)).toEqual({
      [`${call('1')}Done.`]: -0.926,
      [`${call('2')}Done.`]: -0.463,
      [`${call('3')}Done.`]: 0,
      [call('6')]: 1.389,
    });
  });

  test('a config that needs flash-attn fails before any worker starts', async () => {
    const submit = 'submit agent --environment echo --dataset tiny --profile h200:1 --set trainer.flash_attn=true';
    expect(await site.log((await site.json(`${submit} --wait`, {}, 1)).run_id)).toContain('need flash-attn');
  });

  test('a batch with nothing but faults ends the run before any update', async () => {
    await expectStopOnOutage(site, 'The whole batch has faulted');
  });
});
