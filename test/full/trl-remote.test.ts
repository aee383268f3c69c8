import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { TRL } from '../../src/recipes/trl/shared.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { serve } from '../support/episodes/served.ts';
import { fixture, jsonl } from '../support/files.ts';
import { virtualEnvironment } from '../support/machine/python.ts';
import { type StockServer, stockServer } from '../support/openenv/stock-server.ts';
import { newExperiment, pushTinyModel } from '../support/trainers/trainers.ts';

const site = Deployment.forSuite();
const GROUP = 4;
const GRPO = {
  model: '$TINY_DATA_DIR',
  max_steps: 3,
  learning_rate: 1e-4,
  num_generations: GROUP,
  per_device_train_batch_size: 2 * GROUP,
  max_completion_length: 12,
  reward_funcs: ['trl_spy:bonus'],
};
let server: StockServer;
let tiny: string;

beforeAll(async () => {
  const env = await virtualEnvironment(...TRL.runtime.requirements);
  site.configure({
    runtimes: { [TRL.runtimeId]: { python: env.VIRTUAL_ENV } },
    extra_env: { HF_HUB_OFFLINE: 1, OMP_NUM_THREADS: 1 },
    allowed_hosts: ['127.0.0.1', 'localhost'],
  });
  [server, tiny] = await Promise.all([stockServer(), pushTinyModel(site, env)]);
  await newExperiment(site, 'agent', 'trl/grpo', GRPO, { 'trl_spy.py': fixture('trainers/trl_spy.py') });
});
afterAll(() => server?.close());

function pushRemote(name: string, keys: object) {
  const manifest = { name, version: '1.0.0', protocol: 'openenv-remote', ...keys };
  return site.json(['env', 'push', site.folder({ 'environment.yaml': JSON.stringify(manifest) })]);
}

function optimised({ out_dir }: RunDetail): { reward: number | null; advantage: number }[] {
  const lines = readFileSync(join(out_dir, 'advantages.jsonl'), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

test('GRPO learns from a stock server with room for one session, and its checkpoint is evaluated there', async () => {
  const url = `${server.url}/Essay`;
  await pushRemote('essays', { url: { train: url, eval: url.replace('127.0.0.1', 'localhost') }, seeds: { eval: 12 } });
  const run = await site.run('submit agent --environment essays --dataset tiny');
  expect(run.log).toContain("The rewards are the service's own");
  const weightsIn = (...folder: string[]) => readFileSync(join(...folder, 'model.safetensors'));
  expect(weightsIn(run.out_dir, 'checkpoint-3')).not.toEqual(weightsIn(tiny));

  const rows = optimised(run);
  const faulted = rows.filter(({ reward }) => reward === null);
  expect(faulted.length).toBeGreaterThan(0);
  expect(faulted.map(({ advantage }) => advantage)).toEqual(faulted.map(() => 0));
  const scored = server.printed.splice(0).map((line) => line.split(' ').map(Number));
  const sorted = (rewards: (number | null | undefined)[]) => rewards.filter((one) => one !== null).toSorted();
  expect(sorted(rows.map(({ reward }) => reward))).toEqual(sorted(scored.map(([, reward]) => reward)));
  expect(new Set(scored.map(([seed]) => seed)).size).toBeLessThanOrEqual(rows.length / GROUP);

  const evaluation = await site.run(`eval agent --run-id ${run.run_id}`);
  const heldOut = server.printed.map((line) => line.split(' ').map(Number));
  expect(heldOut.filter(([seed = 0]) => seed < 1e9)).toEqual([]);
  const [metric] = await site.api().metrics(evaluation.run_id, { key: 'eval/reward' });
  expect(metric?.value).toBeCloseTo(heldOut.reduce((sum, [, reward = 0]) => sum + reward, 0) / heldOut.length);
  expect(evaluation.report ?? null).toBeNull();
});

test('GRPO learns from one of our own servers', async () => {
  const tasks = jsonl(Array.from({ length: 8 }, (_, round) => ({ prompt: `Pick heads or tails, round ${round}.` })));
  const { url, episodes } = await serve(
    { tasks: { train: 'train.jsonl' }, verifier: { kind: 'plugin', entry: 'plugin/coin.py:verify' } },
    { 'train.jsonl': tasks, 'plugin/coin.py': fixture('plugins/coin.py') },
  );
  await pushRemote('ours', { url });
  const run = await site.run('submit agent --environment ours --dataset tiny');
  // TRL keeps rewards as 32-bit floats.
  const rewardsOf = (rows: { reward: number | null }[]) =>
    rows.map(({ reward }) => reward && Math.fround(reward)).toSorted();
  expect(rewardsOf(optimised(run))).toEqual(rewardsOf(episodes));
  expect(episodes).toHaveLength(3 * 2 * GROUP);
});
