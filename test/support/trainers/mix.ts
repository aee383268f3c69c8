import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { RunDetail, StoredEpisode } from '../../../src/contract/api/runs.ts';
import type { Deployment } from '../deployment/deployment.ts';
import { fixture, jsonl } from '../files.ts';

export const SPIES = {
  'trl_spy.py': fixture('trainers/trl_spy.py'),
  'trl_calls_own_tool.py': fixture('trainers/trl_calls_own_tool.py'),
};

/** Publishes `plain`, `coin` and `chat`, with eight training tasks each. The coin's tool fails on tails. */
export async function pushMixedTasks(site: Deployment): Promise<void> {
  const kinds = { plain: undefined, coin: 'plugin/coin.py:Coin', chat: 'plugin/coin.py:Chat' };
  for (const [name, tools] of Object.entries(kinds)) {
    const tasks = (count: number, word: string) =>
      jsonl(
        Array.from({ length: count }, (_, index) => ({
          prompt: `Pick a side, ${name} ${word} ${index}.`,
          broken: 'tool',
        })),
      );
    await site.pushEnvironment(
      { name, tools, verifier: { kind: 'plugin', entry: 'plugin/coin.py:verify' } },
      {
        'train.jsonl': tasks(8, 'round'),
        'eval.jsonl': tasks(2, 'final'),
        'plugin/coin.py': fixture('plugins/coin.py'),
      },
    );
  }
}

/** Reads what trl_calls_own_tool.py wrote. */
export function promptsOf({ out_dir }: RunDetail): { text: string; tools: string[] }[] {
  const lines = readFileSync(join(out_dir, 'prompts.jsonl'), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** Each group is one task's, the trainer's rewards are the platform's, and each kind of episode was played as its kind. */
export async function expectMixPlayed(
  site: Deployment,
  { run_id }: RunDetail,
  groupSize: number,
): Promise<StoredEpisode[]> {
  const episodes = (await site.api().episodes(run_id, { limit: 1000 })).filter(({ validation }) => !validation);
  for (const { group, environment, task_index } of episodes) {
    const ofGroup = episodes.filter((other) => other.group === group);
    // A task that a step draws twice is on record as one group.
    expect(ofGroup.length % groupSize).toBe(0);
    for (const other of ofGroup) expect(other).toMatchObject({ environment, task_index });
  }
  const logged = await site.api().metrics(run_id, { key: 'reward' });
  expect(logged.length).toBeGreaterThan(0);
  for (const { step, value } of logged) {
    const rewards = episodes.flatMap(({ train_step, reward }) => (train_step === step ? (reward ?? []) : []));
    expect(value).toBeCloseTo(rewards.reduce((sum, reward) => sum + reward) / rewards.length, 5);
  }
  const expectedSteps: Record<string, object[]> = {
    'admin/plain@1.0.0': [{ type: 'text', text: expect.stringContaining('made_up') }],
    'admin/coin@1.0.0': [{ tool_name: 'flip', result: 'heads' }, { type: 'text' }],
    'admin/chat@1.0.0': [{ response: 'Again.' }, { type: 'text' }],
  };
  for (const { environment, status, steps } of episodes)
    if (status === 'scored' && environment in expectedSteps)
      expect(steps).toMatchObject(expectedSteps[environment] ?? []);
  return episodes;
}
