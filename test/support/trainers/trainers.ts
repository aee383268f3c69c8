import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import type { RunDetail } from '../../../src/contract/api/runs.ts';
import type { Deployment } from '../deployment/deployment.ts';
import { type Files, fixture, jsonl, writeFiles } from '../files.ts';

/** Runs a Python of a virtual environment outside any job, and gives what it printed. */
export async function python(env: NodeJS.ProcessEnv, ...args: string[]): Promise<string> {
  const variables = { ...process.env, ...env, HF_HUB_OFFLINE: '1', HF_HUB_DISABLE_TELEMETRY: '1' };
  return (await promisify(execFile)('python3', args, { env: variables })).stdout;
}

/** Publishes a tiny random model as the dataset `tiny`, and gives its folder. */
export async function pushTinyModel(site: Deployment, env: NodeJS.ProcessEnv): Promise<string> {
  const dir = site.folder({});
  await python(env, '-c', fixture('trainers/tiny_model.py'), dir);
  await site.json(['dataset', 'push', 'tiny', 'v1', dir]);
  return dir;
}

/** Publishes eight training tasks. With `broken`, that part fails for some of the rollouts of each. */
export function pushCoinTasks(site: Deployment, name: string, manifest: object, broken?: 'tool' | 'verifier') {
  const tasks = (count: number, word: string) =>
    jsonl(Array.from({ length: count }, (_, index) => ({ prompt: `Pick heads or tails, ${word} ${index}.`, broken })));
  return site.pushEnvironment(
    { name, verifier: { kind: 'plugin', entry: 'plugin/coin.py:verify' }, ...manifest },
    { 'train.jsonl': tasks(8, 'round'), 'eval.jsonl': tasks(3, 'final'), 'plugin/coin.py': fixture('plugins/coin.py') },
  );
}

/** Creates an experiment as a user would, and then replaces its config. */
export async function newExperiment(site: Deployment, name: string, method: string, config: object, files: Files = {}) {
  const { dir } = await site.json(`new ${name} --method ${method}`);
  writeFileSync(join(writeFiles(dir, files), 'config.yaml'), JSON.stringify(config));
  return name;
}

/** Each group is one task's, and the trainer's logged reward at each step is the mean of what the platform scored. */
export async function expectSameRewards(site: Deployment, { run_id }: RunDetail, key: string, groupSize: number) {
  const episodes = (await site.api().episodes(run_id, { limit: 1000 })).filter(({ validation }) => !validation);
  const logged = await site.api().metrics(run_id, { key });
  expect(logged.length).toBeGreaterThan(0);
  for (const { step, value } of logged) {
    const ofStep = episodes.filter(({ train_step }) => train_step === step);
    for (const { task_id } of ofStep)
      expect(ofStep.filter((other) => other.task_id === task_id)).toHaveLength(groupSize);
    const rewards = ofStep.flatMap(({ reward }) => reward ?? []);
    expect(value).toBeCloseTo(rewards.reduce((sum, reward) => sum + reward) / rewards.length, 5);
  }
  return episodes;
}

/** Reads what trl_spy.py wrote. Every real reward is at least 1, so a fault counted as 0 would drag a group's mean down. */
export function expectFaultsLeftOut({ out_dir, episodes }: RunDetail, groupSize: number): void {
  const lines = readFileSync(join(out_dir, 'advantages.jsonl'), 'utf8').trim().split('\n');
  const rows: { reward: number | null; advantage: number }[] = lines.map((line) => JSON.parse(line));
  const faulted = rows.filter(({ reward }) => reward === null);
  expect(faulted.length).toBeGreaterThan(0);
  expect(faulted.map(({ advantage }) => advantage)).toEqual(Array(episodes.faulted).fill(0));
  for (let start = 0; start < rows.length; start += groupSize) {
    const total = rows.slice(start, start + groupSize).reduce((sum, { advantage }) => sum + advantage, 0);
    expect(total).toBeCloseTo(0, 2);
  }
}
