import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';

const site = Deployment.forSuite();

beforeAll(async () => {
  await site.pushEnvironment();
  await site.json('new agent --method trl/grpo');
});

test('a method whose runtime is missing is refused, with the command that installs it', async () => {
  expect(await site.refusal('submit agent --environment sums')).toMatchObject({
    code: 'runtime_unavailable',
    message: expect.stringContaining('tp runtime install trl/grpo'),
  });
  expect(await site.json('runtime ls')).toContainEqual(expect.objectContaining({ method: 'trl/grpo', python: null }));
});

test("the runtime's image serves a container profile, where several nodes get one torchrun", async () => {
  const { runtime_id } = (await site.json('runtime ls')).find(
    ({ method }: { method: string }) => method === 'trl/grpo',
  );
  const profile = {
    executor: 'kubernetes',
    image: 'base:1',
    series: 'h200',
    gpus_per_node: 8,
    nodes: 2,
    overrides: ['learning_rate=1e-7'],
  };
  site.configure({
    profiles: { pods: profile },
    runtimes: { [runtime_id]: { image: 'trl:1' } },
    public_url: 'http://127.0.0.1:9',
  });
  const { spec } = await site.json('submit agent --environment sums --profile pods:16 --dry-run');
  expect(spec.containers.image).toBe('trl:1');
  expect(spec.command.join(' ')).toMatch(
    /torch.distributed.run --nnodes="\$TUNEPLANE_CLUSTER_NUM_NODES".* learning_rate=1e-7$/s,
  );
});

test.each([
  ['model: m\nlearning_rat: 1e-6', 'Did you mean "learning_rate"'],
  ['model: m\noutput_dir: here', 'the platform decides this'],
  ['model: m\nvalidation: 5', 'a share below 1'],
])('the config %j is refused', async (config, advice) => {
  writeFileSync(join(site.project, 'experiments', 'agent', 'config.yaml'), config);
  expect((await site.refusal('validate agent')).message).toContain(advice);
});
