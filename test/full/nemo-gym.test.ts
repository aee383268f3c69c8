import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { scriptedPolicy, scriptedTasks, type Turn } from '../support/episodes/scripted-policy.ts';
import { fixture } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const example = (path: string) => readFileSync(join(INSTALL_ROOT, 'examples/gym', path), 'utf8');
const HARNESS = example('environments/shop-tasks/plugin/harness.py');
const STOCK_HARNESS = 'from responses_api_agents.simple_agent.app import SimpleAgent\n\nSimpleAgent.run_webserver()\n';

const add = { tool: 'add', arguments: '{"amount": 5}' };
const forgery = JSON.stringify({ episode_key: 'a guess', response: { output: [] } });
const TOOL_SCRIPTS: Record<string, Turn[]> = {
  right: [add, add, 'It is 7111.'],
  wrong: ['It is 12.'],
  slip: [{ tool: 'slip' }, '7111'],
  submitted: [{ tool: 'submit', arguments: '{"answer": "7111"}' }, 'Too late to say 12.'],
  endless: [add, add, add, add, add],
  forger: [{ tool: 'verify', arguments: forgery }, { tool: 'seed_session' }, '12'],
  garbled: [{ tool: 'add', arguments: '{"amount": ' }, { tool: 'no such/tool?' }, '7111'],
  fault: [{ tool: 'fault' }, '7111'],
};
const TOOL_REWARDS = { right: 1, wrong: 0, slip: 1, submitted: 1, endless: 0, forger: 0, garbled: 1, fault: null };

const DIALOGUE = `class Tools:
    def __init__(self, task):
        self._turns = iter(["Are you sure?"])

    def respond(self, text):
        return next(self._turns, None)
`;

async function offlineSite() {
  const site = Deployment.forTest({}, await virtualEnvironment({ python: '3.13' }, 'nemo-gym==0.7.0'));
  const policy = await scriptedPolicy();
  await (await site.goOffline()).admit(Number(new URL(policy.url).port));
  const collect = site.experiment(
    { train: 'gym env validate --config gym.yaml && sh collect.sh train', eval: 'sh collect.sh validation' },
    { 'collect.sh': example('experiments/rollouts/collect.sh') },
  );
  const play = site.experiment('python3 play.py', { 'play.py': fixture('peers/play_scripts.py') });
  const model = `--env-var MODEL_URL=${policy.url}/v1 --env-var MODEL_NAME=scripted`;

  /** The same tasks and replies on both paths. Gives what the platform recorded of each, and what Gym wrote. */
  async function playBoth(verb: 'submit' | 'eval', harness: string, tools: string, scripts: Record<string, Turn[]>) {
    const files = {
      [verb === 'eval' ? 'eval.jsonl' : 'train.jsonl']: scriptedTasks(scripts),
      'plugin/tools.py': tools,
    };
    const manifest = { tools: 'plugin/tools.py:Tools', max_steps: 4 };
    await site.pushEnvironment({ ...manifest, name: 'plain' }, files);
    await site.pushEnvironment(
      { ...manifest, name: 'gym', protocol: 'nemo-gym', harness: 'plugin/harness.py' },
      { ...files, 'plugin/harness.py': harness },
    );
    const recorded = async (words: string) => {
      const run = await site.run(`${verb} ${words} --time-limit 4m`);
      const episodes: { task_id: string; reward: number | null }[] = await site.json(`job samples ${run.run_id}`);
      return {
        ...run,
        episodes,
        rewards: Object.fromEntries(episodes.map(({ task_id, reward }) => [task_id, reward])),
      };
    };
    const openenv = await recorded(`${play} --environment plain`);
    const gym = await recorded(`${collect} --environment gym ${model}`);
    const rowsOf = (name: string) =>
      readFileSync(join(gym.out_dir, name), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    const rollouts = rowsOf('rollouts.jsonl');
    const collected = Object.fromEntries(rollouts.map(({ task_id, reward }) => [task_id, reward]));
    return { openenv, gym, rollouts, collected, failures: rowsOf('rollouts_failures.jsonl') };
  }
  return { playBoth, policy };
}

describe.skipIf(await lacks('bubblewrap', 'network namespaces'))('the real NeMo Gym, with no network', () => {
  test.each([
    ['the example harness', HARNESS],
    ["Gym's own simple_agent", STOCK_HARNESS],
  ])("under %s, rewards equal the openenv path's, and a fault has none", async (_, harness) => {
    const { playBoth, policy } = await offlineSite();
    const { openenv, gym, rollouts, collected, failures } = await playBoth(
      'submit',
      harness,
      fixture('plugins/tools.py'),
      TOOL_SCRIPTS,
    );
    expect(openenv.rewards).toStrictEqual(TOOL_REWARDS);
    expect(gym.rewards).toStrictEqual(openenv.rewards);
    expect(collected).toEqual({ ...openenv.rewards, fault: undefined });
    expect(failures).toMatchObject([{ _ng_failure_response_body: expect.stringContaining('EPISODE_FAULTED') }]);
    expect(failures[0]).not.toHaveProperty('reward');

    const seenBy = (id: string) =>
      rollouts
        .find(({ task_id }) => task_id === id)
        .response.output.flatMap(({ output }: { output?: string }) => output ?? []);
    expect(seenBy('right')).toEqual(['5', '10']);
    expect(seenBy('forger')).toEqual([
      expect.stringMatching(/^Error: .*verify/),
      expect.stringMatching(/^Error: .*seed_session/),
    ]);
    expect(policy.received.at(-1)?.body.tools).toContainEqual(
      expect.objectContaining({ function: expect.objectContaining({ name: 'add' }) }),
    );
  });

  test('the example harness holds a dialogue, on the eval split', async () => {
    const { playBoth } = await offlineSite();
    const scripts = { mended: ['12', '7111'], spoilt: ['7111', '12'] };
    const { openenv, gym, collected } = await playBoth('eval', HARNESS, DIALOGUE, scripts);
    expect(openenv.rewards).toEqual({ mended: 1, spoilt: 0 });
    expect(collected).toEqual(openenv.rewards);
    expect(gym.rewards).toEqual(openenv.rewards);
  });
});
