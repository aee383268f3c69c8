import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { removeTree } from '../../src/files/trees.ts';
import { INSTALL_ROOT } from '../../src/installation/installation.ts';
import { nemoRlGrpo } from '../../src/recipes/nemo-rl/grpo.ts';
import { Deployment, H200 } from '../support/deployment/deployment.ts';
import { scriptedPolicy, scriptedTasks } from '../support/episodes/scripted-policy.ts';
import { fixture, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { virtualEnvironment } from '../support/machine/python.ts';

const HARNESS = join(INSTALL_ROOT, 'examples/gym/environments/shop-tasks/plugin/harness.py');
const PACKAGES = 'lib/python3.13/site-packages';

/** The stand-in for NeMo-RL, with an environment that has it and the real Gym. */
async function standInCheckout(): Promise<string> {
  const { VIRTUAL_ENV: gym } = await virtualEnvironment({ python: '3.13' }, 'nemo-gym==0.7.0');
  const dir = mkdtempSync(join(tmpdir(), 'nemo-rl-'));
  onTestFinished(() => removeTree(dir));
  // A job may run as another user.
  chmodSync(dir, 0o755);
  cpSync(join(import.meta.dirname, '../fixtures/nemo-rl'), dir, { recursive: true });
  execFileSync(join(gym, 'bin/python'), ['-m', 'venv', '--without-pip', join(dir, '.venv')]);
  const version = nemoRlGrpo.frameworkVersion;
  writeFiles(join(dir, '.venv', PACKAGES), {
    'paths.pth': `${dir}\n${join(gym, PACKAGES)}\n`,
    [`nemo_rl-${version}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: nemo-rl\nVersion: ${version}\n`,
  });
  return dir;
}

async function newExperiment(scripts: Parameters<typeof scriptedTasks>[0]) {
  const checkout = await standInCheckout();
  const site = Deployment.forTest({
    profiles: { h200: { ...H200, nemo_rl_dir: checkout, overrides: ['grpo.seed=7'] } },
    runtimes: { [nemoRlGrpo.runtimeId]: { python: join(checkout, '.venv') } },
  });
  const policy = await scriptedPolicy();
  await (await site.goOffline()).admit(Number(new URL(policy.url).port));
  await site.pushEnvironment(
    { protocol: 'nemo-gym', harness: 'plugin/harness.py', tools: 'plugin/tools.py:Tools' },
    {
      'plugin/harness.py': readFileSync(HARNESS),
      'plugin/tools.py': fixture('plugins/tools.py'),
      'train.jsonl': scriptedTasks(scripts),
      'eval.jsonl': scriptedTasks({ unseen: ['7111'], hard: ['12'] }),
    },
  );
  await site.json('new agent --method nemo-rl/grpo');
  return { site, flags: `--profile h200:2 --env-var MODEL_URL=${policy.url}/v1 --time-limit 4m` };
}

const written = (run: { out_dir: string }, name: string) => JSON.parse(readFileSync(join(run.out_dir, name), 'utf8'));
const skip = await lacks('bubblewrap', 'network namespaces');

test.skipIf(skip)("the template's values reach their keys, and a run is trained, evaluated and exported", async () => {
  const add = { tool: 'add', arguments: '{"amount": 5}' };
  const { site, flags } = await newExperiment({ a: [add, '7111'], b: ['7111'], c: ['7111'], d: ['7111'] });
  const run = await site.run(`submit agent --environment sums --set policy.optimizer.kwargs.lr=1e-7 ${flags}`);
  const config = written(run, 'config.json');
  expect(config).toMatchObject({
    cluster: { num_nodes: 1, gpus_per_node: 2 },
    grpo: { seed: 7, max_num_steps: 200, max_val_samples: null },
    policy: {
      model_name: 'Qwen/Qwen2.5-1.5B-Instruct',
      optimizer: { kwargs: { lr: 1e-7 } },
      generation: { vllm_cfg: { http_server_serving_chat_kwargs: { tool_parser: 'hermes' } } },
    },
    logger: { wandb_enabled: false, log_dir: join(run.out_dir, 'logs') },
  });
  expect(Object.keys(config.data.train)).toEqual(['data_path']);
  expect(written(run, 'resources.json')).toMatchObject({ GPU: 2, h200: 2 });

  const episodes: { task_id: string; validation?: boolean }[] = await site.json(`job samples ${run.run_id}`);
  expect(episodes.map(({ task_id }) => task_id).sort()).toEqual(['a', 'b', 'c', 'd']);
  expect(episodes.filter(({ validation }) => validation)).toHaveLength(1);
  const metrics = JSON.stringify(await site.json(`job metrics ${run.run_id}`));
  expect(metrics).toContain('train/reward');
  expect(metrics).toContain('validation/accuracy');
  expect(metrics).not.toContain('ray/gpu');

  const evaluation = await site.run(`eval agent --run-id ${run.run_id} --step 1 ${flags}`);
  expect(evaluation.episodes).toMatchObject({ scored: 2, mean_reward: 0.5 });
  expect(written(evaluation, 'config.json').policy).toMatchObject({
    model_name: expect.stringMatching(/step_1\/policy\/weights\/model\/consolidated$/),
    tokenizer: { name: expect.stringMatching(/step_1\/policy\/tokenizer$/) },
  });

  const exported = await site.run(`export agent --run-id ${run.run_id} --profile h200:1`);
  expect(readdirSync(join(exported.out_dir, 'model')).sort()).toEqual(['config.json', 'tokenizer.json']);
});

test.skipIf(skip)('a fault stops the run before any reward of its batch is used', async () => {
  const { site, flags } = await newExperiment({ fine: ['7111'], broken: [{ tool: 'fault' }, '7111'] });
  const run = await site.json(`submit agent --environment sums --set validation=0 ${flags} --wait`, {}, 1);
  expect(run.episodes.faulted).toBe(1);
  const log = await site.log(run.run_id);
  expect(log).toContain('EPISODE_FAULTED');
  expect(log).not.toContain('logged train');
  expect(written(run, 'config.json')).toMatchObject({ data: { validation: null }, grpo: { val_period: 0 } });
});
