import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../support/deployment/deployment.ts';
import { completion, type Received, scriptedService } from '../support/deployment/service.ts';

const site = Deployment.forSuite();
const outside = { cwd: site.dir };
const termIn = ({ body }: Received) => Number(/\d+/.exec(body.messages.at(-1).content));
const rollout = (url: string, flags = '') =>
  `rollout --environment sums --model-url ${url} --model teacher ${flags}`.trim();

beforeAll(() => site.pushEnvironment());

test('an endpoint plays each training task as one group, is shown no other, and gets no report', async () => {
  const model = await scriptedService((request, earlier) => {
    const term = termIn(request);
    const isRight = term === 111 || (term === 222 && earlier.every((one) => termIn(one) !== 222));
    return { body: completion(String(isRight ? term + 7000 : 0)) };
  });
  const run = await site.run(rollout(model.url, '--temperature 0.7'), outside);
  expect(model.received.map(termIn).sort()).toEqual([111, 222, 333].flatMap((term) => Array(4).fill(term)));
  expect(model.received[0]?.body.temperature).toBe(0.7);
  expect(run.report).toBeUndefined();
  expect(run).toMatchObject({
    environment: { split: 'train' },
    episodes: { scored: 12, mean_reward: 5 / 12 },
    groups: { count: 3, without_variance: 2 },
  });
  expect((await site.tp('job ls')).stdout).toMatch(/teacher +rollout +succeeded/);
  const continued = await site.refusal(`submit ${site.experiment('true')} --init-from ${run.run_id}`);
  expect(continued.message).toContain('tp dataset from-run');
});

test('a resumed rollout plays only the tasks that are not done', async () => {
  let isDown = true;
  const model = await scriptedService((request) =>
    isDown && termIn(request) === 222 ? { status: 400, body: 'No.' } : { body: completion('0') },
  );
  const failed = await site.json(rollout(model.url, '--samples 2 --limit 2 --wait'), outside, 1);
  expect(failed.episodes).toMatchObject({ scored: 2, abandoned: 2 });
  isDown = false;
  model.received.length = 0;
  const resumed = await site.run(`job resume ${failed.run_id}`);
  expect(model.received.map(termIn)).toEqual([222, 222]);
  expect(resumed.log).toContain('1 of 2 tasks are done');
  expect((await site.tp(`job tasks ${resumed.run_id}`)).stderr).toContain(`went on from ${failed.run_id}`);
});

test('an environment with only an eval split is refused', async () => {
  await site.pushEnvironment({ name: 'exam', tasks: { eval: 'eval.jsonl' } });
  const { url } = await scriptedService(() => 'crash');
  const refusal = await site.refusal(`rollout --environment exam --model-url ${url} --model m`, outside);
  expect(refusal.code).toBe('split_not_declared');
});
