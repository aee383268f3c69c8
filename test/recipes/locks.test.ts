// An experiment that a release locked must run without "tp recipe upgrade", however its method has grown since.
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CORE_VERSION } from '../../src/installation/installation.ts';
import { Deployment, FOREVER } from '../support/deployment/deployment.ts';
import { STORED_LOCKS } from '../support/trainers/stored-locks.ts';

// A container profile lets every method pass admission with no framework installed. A dry run contacts no cluster.
const site = Deployment.forSuite({
  profiles: {
    pods: { executor: 'kubernetes', image: 'base:1', series: 'h200', gpus_per_node: 8, nemo_rl_dir: '/opt/nemo-rl' },
  },
  runtimes: Object.fromEntries(STORED_LOCKS.map(({ runtimeId }) => [runtimeId, { image: 'runtime:1' }])),
  public_url: 'http://127.0.0.1:9',
});

const COMMANDS: Record<string, string> = {
  'trl/sft': 'submit --dataset rows',
  'trl/dpo': 'submit --dataset rows',
  'trl/kto': 'submit --dataset rows',
  'nemo-rl/grpo': 'submit --environment gym',
  'builtin/eval': 'eval --environment sums',
};

beforeAll(async () => {
  await site.pushEnvironment();
  await site.pushEnvironment(
    { name: 'gym', protocol: 'nemo-gym', harness: 'plugin/agent.py' },
    { 'plugin/agent.py': '' },
  );
  await site.json([
    'dataset',
    'push',
    'rows',
    'v1',
    site.folder({ 'rows.jsonl': '{"text": "a", "chosen": "b", "rejected": "c"}' }),
  ]);
});

test('this version has its locks', () => {
  const releases = STORED_LOCKS.map(({ release }) => release);
  expect(releases, 'Run "node scripts/record-locks.mjs" when you release.').toContain(CORE_VERSION);
});

test.for(STORED_LOCKS)('the lock that $release wrote for $method is admitted', async ({ release, dir, method }) => {
  const name = `${basename(dir)}-${release}`;
  cpSync(dir, join(site.project, 'experiments', name), { recursive: true });

  expect(await site.json(`validate ${name}`)).toMatchObject({ method, valid: true });
  const command = COMMANDS[method] ?? 'submit --environment sums';
  const { spec } = await site.json(`${command} ${name} --profile pods:8 --dry-run`);
  expect(spec.recipe.name).toBe(method);
});

test("a submission and a resume both need the profile's checkout of NeMo-RL", async () => {
  const pods = { executor: 'kubernetes', image: 'base:1', series: 'h200', gpus_per_node: 8 };
  // While this job holds the one slot, the other run stays queued and contacts no cluster.
  await site.json('admin set-quota admin --jobs 1');
  await site.start(`submit ${site.experiment(FOREVER)}`);
  await site.json('new gym-agent --method nemo-rl/grpo');
  const submit = 'submit gym-agent --environment gym --profile pods:8';
  const { run_id } = await site.json(submit);
  await site.api().stop(run_id);

  site.configure({ profiles: { pods } });
  for (const command of [submit, `job resume ${run_id}`])
    expect(await site.refusal(command)).toMatchObject({ message: expect.stringContaining('needs NEMO_RL_DIR') });
});
