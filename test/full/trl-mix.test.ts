import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { classFiles } from '../support/drivers/openenv.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { shareSourcePackages } from '../support/machine/source-packages.ts';
import { expectMixPlayed, promptsOf, pushMixedTasks, SPIES } from '../support/trainers/mix.ts';
import { expectFaultsLeftOut, newExperiment, pushTinyModel } from '../support/trainers/trainers.ts';

const site = Deployment.forSuite();
const GROUP = 4;
const GRPO = {
  model: '$TINY_DATA_DIR',
  max_steps: 4,
  learning_rate: 1e-4,
  num_generations: GROUP,
  per_device_train_batch_size: 6 * GROUP,
  max_completion_length: 160,
  generation_kwargs: { max_new_tokens: 4 },
  reward_funcs: ['trl_calls_own_tool:bonus'],
};
let tiny: string;

beforeAll(async () => {
  const env = await virtualEnvironment(...TRL.runtime.requirements);
  site.configure({
    runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
    profiles: { h200: { gpus_per_node: 1, nodes: 2, emulated: true } },
    extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    fault_action: 'warn',
  });
  tiny = await pushTinyModel(site, env);
  await pushMixedTasks(site);
  await newExperiment(site, 'agent', 'trl/grpo', GRPO, SPIES);
});

const weightsIn = (...folder: string[]) => readFileSync(join(...folder, 'model.safetensors'));

test('GRPO takes steps on single replies, tools and a dialogue, drawn by weight and each with its own tools', async () => {
  // Six tasks of each are left to learn from, so four steps of six are one epoch.
  const mix = '--environment plain --environment coin=2 --environment chat';
  const run = await site.run(`submit agent ${mix} --dataset tiny --set validation=0.25 --set save_steps=4 --then eval`);
  expect(weightsIn(run.out_dir, 'checkpoint-4')).not.toEqual(weightsIn(tiny));
  const learnt = await expectMixPlayed(site, run, GROUP);
  const countIn = (episodes: typeof learnt) =>
    run.environments.map(({ ref }) => episodes.filter(({ environment }) => environment === ref).length / GROUP);
  expect(countIn(learnt)).toEqual([6, 12, 6]);

  const heldBack = (await site.api().episodes(run.run_id, { limit: 1000 })).filter(({ validation }) => validation);
  expect(countIn(heldBack)).toEqual([2, 2, 2]);
  expect(learnt.filter(({ prompt }) => heldBack.some((other) => other.prompt === prompt))).toEqual([]);
  expectFaultsLeftOut(withoutValidation(run, learnt), GROUP);
  for (const { text, tools } of promptsOf(run)) expect(tools).toEqual(text.includes('coin round') ? ['flip'] : []);

  const reports = await Promise.all(run.follow_up_run_ids.map(async (id) => (await site.api().run(id)).report));
  expect(reports).toMatchObject(
    run.environments.map(({ ref }) => ({ environment: ref, held_out: 'clean', score: expect.any(Number) })),
  );
});

test('two processes train on a mix, though their rollouts take different numbers of turns', async () => {
  const flags = `--profile h200:2 --set per_device_train_batch_size=${GROUP / 2} --set max_steps=8`;
  const run = await site.run(
    `submit agent --environment plain --environment coin --environment chat --dataset tiny ${flags} --set gradient_accumulation_steps=2`,
  );
  expect(await expectMixPlayed(site, run, GROUP)).toHaveLength(8 * 2 * GROUP);
});

test('GRPO takes steps on a mix of one of ours and an OpenEnv class with several turns', async () => {
  shareSourcePackages(site.home.home);
  await site.json(['env', 'push', site.folder(classFiles('riddle_env', { train: 12, eval: 2 }, { name: 'riddles' }))]);
  const run = await site.run('submit agent --environment plain --environment riddles=2 --dataset tiny');
  expect(weightsIn(run.out_dir, 'checkpoint-4')).not.toEqual(weightsIn(tiny));
  const riddles = (await expectMixPlayed(site, run, GROUP)).filter(({ environment }) => environment.includes('riddle'));
  const outcomes = riddles.map(({ reward, steps }) => `${steps.map(({ type }) => type)} ${reward}`);
  expect(new Set(outcomes)).toEqual(new Set(['call_tool 1', 'call_tool,text -0.25']));
  for (const { text, tools } of promptsOf(run)) expect(tools).toEqual(text.includes('twice') ? ['act'] : []);
});

/** The spy sees only the rollouts that are learnt from. */
function withoutValidation(run: RunDetail, learnt: { status: string }[]): RunDetail {
  return { ...run, episodes: { ...run.episodes, faulted: learnt.filter(({ status }) => status === 'faulted').length } };
}
