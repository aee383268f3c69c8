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
  await run.sendEpisodes(...step(4, 2, 0.1));
  expect(await periods()).toEqual(Array(2).fill([undefined, undefined, undefined]));
  await run.sendEpisodes(...step(5, 128, 1));
  const ended = [
    [true, 1, 4],
    [true, undefined, undefined],
  ];
  expect(await periods()).toEqual(ended);
  await run.sendEpisodes(...step(6, 128, 0), ...step(6, 1, null));
  expect(await periods()).toEqual(ended);
  await run.stop();
});

test('an alert that keeps coming back has ten rows, and the last shows its present state', async () => {
  const run = await startRun(site, 'submit --environment sums');
  const alert = { code: 'fault_rate', subject: 'episodes', message: 'Many faulted.' };
  const flaps = Array.from({ length: 30 }, (_, step) => [
    { ...alert, step },
    { ...alert, step, over: true },
  ]);
  await run.send('alerts', lines(...flaps.flat()));
  expect((await run.status()).alerts.map(({ last_step }) => last_step)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 29]);
  await run.send('alerts', lines({ ...alert, step: 40 }, { ...alert, subject: 'other' }));
  const message = 'Many faulted. This alert was raised over 10 times, and only the log has them all.';
  expect((await run.stop()).alerts.slice(9)).toEqual([
    { code: 'fault_rate', message, raised_at: expect.any(String), over: false, first_step: 40 },
    { code: 'fault_rate', message: 'Many faulted.', raised_at: expect.any(String), over: false },
  ]);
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
