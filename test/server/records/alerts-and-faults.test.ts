import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { endingIn, startRun } from '../../support/episodes/live-run.ts';

const site = Deployment.forSuite({ monitor_interval: '1h' });
beforeAll(() => site.pushEnvironment());

const lines = (...records: object[]) => records.map((record) => JSON.stringify(record));
const step = (train_step: number, count: number, reward: number | null) =>
  Array.from({ length: count }, () => ({ train_step, ...endingIn(reward) }));

test('an ending closes only the alert with its code and subject', async () => {
  const run = await startRun(site, 'submit --environment sums');
  const [first, second] = ['a', 'b'].map((subject) => ({ code: 'fault_rate', message: subject, subject }));
  await run.send(
    'alerts',
    lines({ ...first, step: 2 }, { ...second }, { ...first, over: true, step: 4 }, { ...first, step: 9 }),
  );
  const raised_at = expect.any(String);
  expect((await run.stop()).alerts).toEqual([
    {
      code: 'fault_rate',
      message: 'a',
      raised_at,
      over: true,
      ended_at: expect.any(String),
      first_step: 2,
      last_step: 4,
    },
    { code: 'fault_rate', message: 'b', raised_at, over: false },
    { code: 'fault_rate', message: 'a', raised_at, over: false, first_step: 9 },
  ]);
});

test("alerts as release 0.2.0 raised them are over once the run's episodes show it", async () => {
  const run = await startRun(site, 'submit --environment sums');
  const periods = async () =>
    (await run.status()).alerts.map(({ over, first_step, last_step }) => [over, first_step, last_step]);
  await run.sendEpisodes(...step(1, 64, 0), ...step(2, 64, 0), ...step(3, 10, null), {
    ...endingIn(1),
    validation: true,
  });
  await run.send(
    'alerts',
    lines(
      { code: 'too_hard', message: 'All 128 scored episodes have the reward 0. The policy solves no task.' },
      { code: 'fault_rate', message: '10 of the last 20 episodes faulted, because of the verifier.' },
    ),
  );
  expect(await periods()).toEqual(Array(2).fill([undefined, undefined, undefined]));
  await run.sendEpisodes(...step(4, 128, 1));
  expect(await periods()).toEqual([
    [true, 1, 2],
    [true, undefined, undefined],
  ]);
  await run.stop();
});

test("a summary of faults needs the environment, and quotes the plugin's error only to its owner", async () => {
  const run = await startRun(site, 'submit --environment sums');
  const fault = { source: 'verifier', message: 'It raised.', detail: 'Error: not 7111\n    at verify' } as const;
  await run.sendEpisodes(...step(1, 2, null), { ...endingIn(null), train_step: 2, fault }, ...step(2, 1, 1));
  await site.addUsers('bob');
  const share = (kind: 'run' | 'environment', ref: string) => site.api().share({ kind, ref, add: ['bob'], remove: [] });
  await share('run', run.id);
  await expect(site.api('bob').runFaults(run.id, {})).rejects.toThrow('Ask them to share it');
  await share('environment', 'sums');

  const row = { task_id: 'task', source: 'verifier', faults: 3, seq: 3, message: 'It raised.' };
  expect(await site.api('bob').runFaults(run.id, {})).toEqual({ faults: 3, tasks: 1, most: [row] });
  expect((await site.api().runFaults(run.id, { min_step: 2 })).most).toEqual([
    { ...row, faults: 1, error: 'Error: not 7111' },
  ]);
  expect(await site.api().runFaults(run.id, { fault: 'judge' })).toEqual({ faults: 0, tasks: 0, most: [] });
  await run.stop();
});
