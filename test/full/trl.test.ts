import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { DPO_FIELDS, GRPO_FIELDS, KTO_FIELDS, SFT_FIELDS } from '../../src/recipes/trl/fields.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { fixture, jsonl } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import {
  expectFaultsLeftOut,
  expectSameRewards,
  newExperiment,
  pushCoinTasks,
  pushTinyModel,
  python,
} from '../support/trainers/trainers.ts';
import { BUGGY } from '../support/workspaces/played.ts';

const site = Deployment.forSuite();
const GROUP = 4;
const GRPO = {
  model: '$TINY_DATA_DIR',
  max_steps: 3,
  learning_rate: 1e-4,
  num_generations: GROUP,
  per_device_train_batch_size: 2 * GROUP,
  max_completion_length: 12,
};
let env: NodeJS.ProcessEnv;
let tiny: string;

const weightsIn = (...folder: string[]) => readFileSync(join(...folder, 'model.safetensors'));

beforeAll(async () => {
  env = await virtualEnvironment(...TRL.runtime.requirements);
  site.configure({
    runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
    profiles: { h200: { gpus_per_node: 1, nodes: 2, emulated: true, overrides: ['learning_rate=1e-7'] } },
    extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    fault_action: 'warn',
    stop_grace: 60,
    sandbox_image: 'host',
  });
  tiny = await pushTinyModel(site, env);
  await pushCoinTasks(site, 'plain', {});
  await newExperiment(site, 'agent', 'trl/grpo', GRPO, { 'trl_spy.py': fixture('trainers/trl_spy.py') });
});

test("the keys that admission knows are the installed release's, and report_to reaches each config", async () => {
  const program = `
import dataclasses, json, trl
from tuneplane._methods.training import trainer_config
classes = trl.GRPOConfig, trl.SFTConfig, trl.DPOConfig, trl.KTOConfig
fields = [sorted(field.name for field in dataclasses.fields(one) if field.init) for one in classes]
trackers = [[trainer_config(one, given).report_to for given in ({}, {"report_to": "wandb"})] for one in classes]
print(json.dumps([fields, trackers]))`;
  const job = { PYTHONPATH: join(INSTALL_ROOT, 'python'), TUNEPLANE_OUT_DIR: site.folder({}) };
  const [fields, trackers] = JSON.parse(await python({ ...env, ...job }, '-c', program));
  expect([GRPO_FIELDS, SFT_FIELDS, DPO_FIELDS, KTO_FIELDS].map((known) => known.toSorted())).toEqual(fields);
  expect(trackers).toEqual(Array(4).fill([[], ['wandb']]));
});

test('GRPO without tools: steps, validation, a chosen checkpoint and an export', async () => {
  const flags = '--set validation=0.25 --set save_steps=2 --then export';
  const run = await site.run(`submit agent --environment plain --dataset tiny ${flags}`);
  expect(weightsIn(run.out_dir, 'checkpoint-3')).not.toEqual(weightsIn(tiny));
  const learnt = await expectSameRewards(site, run, 'reward', GROUP);
  expect(learnt).toHaveLength(3 * 2 * GROUP);
  expect(learnt[0]?.steps[0]?.turn).toMatchObject({
    finish_reason: expect.stringMatching(/^(stop|length)$/),
    usage: { completion_tokens: expect.any(Number) },
  });

  const heldBack = (await site.api().episodes(run.run_id, { limit: 1000 })).filter(({ validation }) => validation);
  expect(new Set(heldBack.map(({ task_id }) => task_id)).size).toBe(2);
  expect(learnt.filter(({ task_id }) => heldBack.some((other) => other.task_id === task_id))).toEqual([]);
  expect((await site.api().metrics(run.run_id, { key: 'validation/reward' }))[0]?.step).toBe(2);
  expect((await site.api().samples(run.run_id, {}))[0]).toMatchObject({ step: 1, sample: { validation: false } });

  const exported = join((await site.api().run(run.follow_up_run_ids[0] ?? '')).out_dir, 'model');
  expect(weightsIn(exported)).toEqual(weightsIn(run.out_dir, 'checkpoint-3'));
  expect(readdirSync(exported)).toEqual(
    expect.arrayContaining(['config.json', 'tokenizer.json', 'chat_template.jinja']),
  );

  const evaluation = await site.run(`eval agent --run-id ${run.run_id} --step 2`);
  expect(evaluation.log).toContain('checkpoint-2 (step 2)');
  expect(evaluation.episodes).toMatchObject({ scored: 3, faulted: 0, abandoned: 0 });
  expect((await site.refusal(`eval agent --run-id ${run.run_id} --step 1`)).message).toContain(
    'It has the steps 2, 3.',
  );
});

test("a verifier's fault gets no advantage, though another reward function gives a number", async () => {
  await pushCoinTasks(site, 'flaky', {}, 'verifier');
  const run = await site.run('submit agent --environment flaky --dataset tiny --set reward_funcs=[trl_spy:bonus]');
  await expectSameRewards(site, run, 'reward', GROUP);
  expectFaultsLeftOut(run, GROUP);
});

test("SFT teaches the model to call a tool, and GRPO with LoRA goes on from it, leaving out the tool's faults", async () => {
  const parameters = {
    type: 'object',
    properties: { side: { type: 'string', enum: ['heads', 'tails'], description: 'side' } },
    required: ['side'],
  };
  const chats = Array.from({ length: 16 }, (_, index) => {
    const side = index % 2 ? 'heads' : 'tails';
    const messages = [
      { role: 'user', content: `Pick heads or tails, round ${index >> 1}.` },
      {
        role: 'assistant',
        content: '',
        tool_calls: [{ type: 'function', function: { name: 'flip', arguments: { side } } }],
      },
      { role: 'tool', content: side },
      { role: 'assistant', content: `${index % 5}` },
    ];
    return {
      messages,
      tools: [{ type: 'function', function: { name: 'flip', description: 'Call a side.', parameters } }],
    };
  });
  await site.json(['dataset', 'push', 'chats', 'v1', site.folder({ 'train.jsonl': jsonl(chats) })]);
  const lessons = {
    model: GRPO.model,
    max_steps: 300,
    learning_rate: 0.003,
    per_device_train_batch_size: 2,
    assistant_only_loss: true,
  };
  const taught = await site.run(
    `submit ${await newExperiment(site, 'lessons', 'trl/sft', lessons)} --dataset tiny --dataset chats`,
  );
  const losses = await site.api().metrics(taught.run_id, { key: 'loss', limit: 1000 });
  expect(losses.at(-1)?.value).toBeLessThan(Number(losses[0]?.value) / 10);

  await pushCoinTasks(site, 'coin', { tools: 'plugin/coin.py:Coin' }, 'tool');
  const flags = '--set max_completion_length=120 --set lora={r:\t4} --set reward_funcs=[trl_spy:bonus]';
  const run = await site.run(`submit agent --environment coin --init-from ${taught.run_id} ${flags}`);
  const episodes = await expectSameRewards(site, run, 'reward', GROUP);
  const called = { type: 'call_tool', tool_name: 'flip', arguments: { side: 'heads' }, result: 'heads' };
  expect(episodes).toContainEqual(
    expect.objectContaining({ status: 'scored', steps: [called, expect.objectContaining({ type: 'text' })] }),
  );
  expect(run.faults.tool).toBeGreaterThan(0);
  expectFaultsLeftOut(run, GROUP);

  await site.json(`job delete ${taught.run_id}`);
  const exported = await site.run(`export agent --run-id ${run.run_id}`);
  expect(weightsIn(exported.out_dir, 'model')).not.toEqual(weightsIn(run.out_dir, 'base'));
  const evaluation = await site.run(`eval agent --run-id ${run.run_id} --set max_completion_length=120`);
  for (const { steps } of await site.api().episodes(evaluation.run_id, {}))
    expect(steps[0]).toMatchObject({ tool_name: 'flip' });
});

test("TRL's own tool loop records what was said and thought, and which rollouts are not whole", async () => {
  await pushCoinTasks(site, 'scripted', { tools: 'plugin/coin.py:Coin' });
  const scripts = Object.fromEntries(
    ['trl_spy.py', 'trl_scripted_turns.py'].map((name) => [name, fixture(`trainers/${name}`)]),
  );
  const config = { ...GRPO, max_steps: 1, max_completion_length: 300, chat_template: 'qwen3' };
  await newExperiment(site, 'thinker', 'trl/grpo', { ...config, reward_funcs: ['trl_scripted_turns:bonus'] }, scripts);
  const run = await site.run('submit thinker --environment scripted --dataset tiny');

  expect(await site.json(`dataset from-run ${run.run_id} thoughts v1 --format sft`)).toMatchObject({
    rows: 4,
    left_out: { cut_off: 2, malformed: 2 },
  });
  const thinking = (await site.api().episodes(run.run_id, {})).filter(({ steps }) => steps.length === 2);
  const whole = {
    steps: [{ tool_name: 'flip', turn: { text: 'Let me try.' } }, { text: '3' }],
    reasoning: { 0: 'Either will do.', 1: 'That is it.' },
  };
  expect(thinking).toMatchObject([whole, whole]);
});

test('GRPO learns from episodes of several turns in workspaces', async () => {
  const tests = 'python3 -c "import calc; assert calc.add(1, 2) == 3"';
  await site.pushEnvironment(
    {
      name: 'bugs',
      tasks: { train: 'train.jsonl' },
      files: { train: 'train' },
      workspace: { files: 'repo' },
      verifier: { kind: 'plugin', entry: 'builtin:tests' },
    },
    { ...BUGGY, 'train.jsonl': jsonl([1, 2, 3, 4].map((number) => ({ prompt: `Fix bug ${number}.`, tests }))) },
  );
  const scripts = Object.fromEntries(
    ['trl_spy.py', 'trl_uses_shell.py'].map((name) => [name, fixture(`trainers/${name}`)]),
  );
  const config = { ...GRPO, max_steps: 2, max_completion_length: 400, reward_funcs: ['trl_uses_shell:bonus'] };
  await newExperiment(site, 'fixer', 'trl/grpo', { ...config, generation_kwargs: { max_new_tokens: 4 } }, scripts);
  const run = await site.run('submit fixer --environment bugs --dataset tiny');

  const episodes = await expectSameRewards(site, run, 'reward', GROUP);
  expect(run.episodes).toMatchObject({ scored: 2 * 2 * GROUP, faulted: 0, mean_reward: 0.5 });
  // The first turn sets a variable of the shell, and the second uses it.
  for (const { steps, reward } of episodes) {
    const first = { tool_name: 'bash', arguments: { command: `sign='${reward ? '+' : '*'}'` } };
    expect(steps).toMatchObject([first, { tool_name: 'bash' }, { type: 'text' }]);
  }
  expect(weightsIn(run.out_dir, 'checkpoint-2')).not.toEqual(weightsIn(tiny));
});

test("a dialogue trains on two processes, and the profile's 1e-7 arrives as a number", async () => {
  await pushCoinTasks(site, 'chat', { tools: 'plugin/coin.py:Chat' });
  const endSoon = `--set generation_kwargs={max_new_tokens:\t4} --set max_completion_length=60`;
  const run = await site.run(
    `submit agent --environment chat --dataset tiny --profile h200:2 --set max_steps=2 ${endSoon}`,
  );
  const episodes = await expectSameRewards(site, run, 'reward', GROUP);
  expect(episodes).toHaveLength(2 * 2 * 2 * GROUP);
  expect(episodes[0]?.steps).toMatchObject([{ response: 'Again.' }, { type: 'text' }]);
  expect(run.hparams.learning_rate).toBe(1e-7);
});

test('a running job can be evaluated, a stopped one saves, and it resumes from that step', async () => {
  const id = await site.start(
    'submit agent --environment plain --dataset tiny --set max_steps=100000 --set save_steps=20',
  );
  const stepsOf = async (runId: string) =>
    (await site.api().metrics(runId, { key: 'reward', limit: 10_000 })).map(({ step }) => step);
  await expect.poll(async () => (await stepsOf(id)).length, { timeout: 200_000 }).toBeGreaterThan(20);
  expect((await site.run(`eval agent --run-id ${id} --step 20`)).episodes.scored).toBe(3);

  await site.json(`job stop ${id}`);
  const { out_dir } = await site.ended(id);
  const last = (await stepsOf(id)).at(-1) ?? 0;
  expect(existsSync(join(out_dir, `checkpoint-${last}`, 'trainer_state.json'))).toBe(true);
  const resumed = await site.start(`job resume ${id}`);
  await expect.poll(async () => (await stepsOf(resumed))[0], { timeout: 200_000 }).toBe(last + 1);
});
