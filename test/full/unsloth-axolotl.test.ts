import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { AXOLOTL_FIELDS, AXOLOTL_TRL_FIELDS } from '../../src/recipes/axolotl/fields.ts';
import { axolotlGrpo } from '../../src/recipes/axolotl/grpo.ts';
import { UNSLOTH_FIELDS, unslothGrpo } from '../../src/recipes/unsloth/grpo.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, folderOf } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import {
  expectFaultsLeftOut,
  expectSameRewards,
  newExperiment,
  pushCoinTasks,
  pushTinyModel,
  python,
} from '../support/trainers/trainers.ts';

const GROUP = 4;
const COMMON = { model: '$TINY_DATA_DIR', max_steps: 3, learning_rate: 1e-3 };
const FILES = {
  'trl_spy.py': fixture('trainers/trl_spy.py'),
  'trl_calls_tool.py': fixture('trainers/trl_calls_tool.py'),
};
const sampling = (length: number) => ({ num_generations: GROUP, max_completion_length: length });
const weightsIn = (...folder: string[]) => readFileSync(join(...folder, 'model.safetensors'));

const UNSLOTH = {
  recipe: unslothGrpo,
  options: {},
  fields: [UNSLOTH_FIELDS],
  listFields: `import dataclasses, trl
keys = [[field.name for field in dataclasses.fields(trl.GRPOConfig) if field.init]]`,
  plain: { per_device_train_batch_size: 2 * GROUP, ...sampling(12), reward_funcs: ['trl_spy:bonus'] },
  withTools: {
    per_device_train_batch_size: 2 * GROUP,
    ...sampling(120),
    reward_funcs: ['trl_calls_tool:bonus'],
    lora: { r: 4 },
  },
};

const AXOLOTL = {
  recipe: axolotlGrpo,
  options: { python: '3.12' },
  fields: [AXOLOTL_FIELDS, AXOLOTL_TRL_FIELDS],
  listFields: `from axolotl.utils.schemas.config import AxolotlInputConfig, TRLConfig
keys = [{key for name, field in schema.model_fields.items() for key in (name, field.alias or name)}
        for schema in (AxolotlInputConfig, TRLConfig)]`,
  plain: { micro_batch_size: 2 * GROUP, trl: { ...sampling(12), reward_funcs: ['trl_spy.bonus'] } },
  withTools: {
    micro_batch_size: 2 * GROUP,
    trl: { ...sampling(120), reward_funcs: ['trl_calls_tool.bonus'] },
    adapter: 'lora',
    lora_r: 4,
    lora_alpha: 8,
    lora_target_linear: true,
  },
};

describe.each([UNSLOTH, AXOLOTL])('$recipe.name', ({ recipe, options, fields, listFields, plain, withTools }) => {
  const site = Deployment.forSuite();
  let env: NodeJS.ProcessEnv;
  let tiny: string;
  let started: Promise<RunDetail> | undefined;
  const firstRun = () => {
    started ??= site.run('submit agent --environment flaky --dataset tiny --set validation=0.25 --set save_steps=2');
    return started;
  };

  beforeAll(async () => {
    env = { ...recipe.variables, ...(await virtualEnvironment(options, ...(recipe.runtime?.requirements ?? []))) };
    site.configure({
      runtimes: { [recipe.runtimeId]: { python: env.VIRTUAL_ENV } },
      extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
      fault_action: 'warn',
      stop_grace: 60,
    });
    tiny = await pushTinyModel(site, env);
    await pushCoinTasks(site, 'flaky', {}, 'verifier');
    await newExperiment(site, 'agent', recipe.name, { ...COMMON, ...plain }, FILES);
  });

  test("the keys that admission knows are the installed release's", async () => {
    const printed = await python(env, '-c', `${listFields}\nimport json; print(json.dumps(list(map(sorted, keys))))`);
    expect(fields.map((keys) => keys.toSorted())).toEqual(JSON.parse(printed));
  });

  test("it takes steps on the platform's rewards, and a verifier's fault gets no advantage", async () => {
    const first = await firstRun();
    expect(weightsIn(first.out_dir, 'checkpoint-3')).not.toEqual(weightsIn(tiny));
    const learnt = await expectSameRewards(site, first, 'reward', GROUP);
    expect(learnt).toHaveLength(3 * 2 * GROUP);
    const faulted = learnt.filter(({ status }) => status === 'faulted').length;
    expectFaultsLeftOut({ ...first, episodes: { ...first.episodes, faulted } }, GROUP);
    expect((await site.api().metrics(first.run_id, { key: 'validation/reward' })).map(({ step }) => step)).toContain(2);
  });

  test('a checkpoint is evaluated', async () => {
    const first = await firstRun();
    await pushCoinTasks(site, 'plain', {});
    const evaluation = await site.run(`eval agent --run-id ${first.run_id} --step 2 --environment plain`);
    expect(evaluation.log).toContain('checkpoint-2 (step 2)');
    expect(evaluation.episodes).toMatchObject({ scored: 3, faulted: 0, abandoned: 0 });
  });

  test("an adapter goes on from another run with tools, leaves out the tool's faults, and is exported", async () => {
    const first = await firstRun();
    await pushCoinTasks(site, 'coin', { tools: 'plugin/coin.py:Coin' }, 'tool');
    await newExperiment(site, 'caller', recipe.name, { ...COMMON, ...withTools }, FILES);
    const run = await site.run(`submit caller --environment coin --init-from ${first.run_id} --then export`);
    const episodes = await expectSameRewards(site, run, 'reward', GROUP);
    expect(episodes.find(({ status }) => status === 'scored')?.steps[0]).toMatchObject({ result: 'heads' });
    expect(run.faults.tool).toBe(6);
    expectFaultsLeftOut(run, GROUP);

    const { out_dir } = await site.api().run(run.follow_up_run_ids[0] ?? '');
    expect(weightsIn(run.out_dir, 'base')).toEqual(weightsIn(first.out_dir, 'checkpoint-3'));
    expect(weightsIn(out_dir, 'model')).not.toEqual(weightsIn(run.out_dir, 'base'));
  });

  test('a stopped job saves, and resumes from that step', async () => {
    const stepsOf = async (runId: string) =>
      (await site.api().metrics(runId, { key: 'loss', limit: 10_000 })).map(({ step }) => step);
    const id = await site.start('submit agent --environment flaky --dataset tiny --set max_steps=100000');
    await expect.poll(async () => (await stepsOf(id)).length, { timeout: 250_000, interval: 1000 }).toBeGreaterThan(0);
    await site.json(`job stop ${id}`);
    const { out_dir } = await site.ended(id);
    const last = (await stepsOf(id)).at(-1) ?? 0;
    expect(existsSync(join(out_dir, `checkpoint-${last}`, 'trainer_state.json'))).toBe(true);
    const resumed = await site.start(`job resume ${id}`);
    await expect.poll(async () => (await stepsOf(resumed))[0], { timeout: 250_000, interval: 1000 }).toBe(last + 1);
    await site.json(`job stop ${resumed}`);
  });
});

test('the trainer that Unsloth generates for GPUs still leaves out a rollout with no reward', async () => {
  const env = await virtualEnvironment({}, ...(unslothGrpo.runtime?.requirements ?? []));
  const dir = folderOf();
  const variables = { ...env, ...unslothGrpo.variables, UNSLOTH_ALLOW_CPU: '1', UNSLOTH_COMPILE_LOCATION: dir };
  await python(variables, '-c', 'from unsloth.models import rl; rl._patch_trl_rl_trainers("grpo_trainer")');
  const source = readFileSync(join(dir, 'UnslothGRPOTrainer.py'), 'utf8');
  expect(source).toContain('rewards[unscorable_mask] = torch.nan');
  expect(source).toContain('advantages = torch.nan_to_num(advantages, nan=0.0)');
});
