import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Run } from '../../../src/contract/api/runs.ts';
import { withClockAt } from '../../support/clock/clock.ts';
import { Deployment, FOREVER, H200 } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { fixture, writeFiles } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { uniqueSleep } from '../../support/machine/processes.ts';

const alice = { as: 'alice' };
const devicesIn = (log: string) => /^devices (.*)$/m.exec(log)?.[1]?.split(',') ?? [];

/** The runs that held their GPUs at the moment that each one started. */
function overlaps<Held extends Run>(runs: Held[]): Held[][] {
  return runs.map(({ started_at: at }) =>
    runs.filter((run) => at && `${run.started_at}` <= at && at < `${run.ended_at}`),
  );
}

test('50 simultaneous submissions all run, never exceed a quota, and never share a GPU', async () => {
  const site = Deployment.forTest();
  await site.addUsers('alice', 'bob');
  await site.json('admin set-quota alice --gpus 6');
  await site.json('admin set-quota bob --jobs 2');
  const experiment = site.experiment('echo devices $CUDA_VISIBLE_DEVICES; sleep 0.4');
  const requests = {
    alice: await submissionOf(site, experiment, 'alice'),
    bob: await submissionOf(site, experiment, 'bob'),
  };

  const submitted = await Promise.all(
    Array.from({ length: 50 }, (_, index) => {
      const user = index % 2 ? 'alice' : 'bob';
      return site
        .api(user)
        .submit({ ...requests[user], profiles: [`h200:${[2, 3, 8][index % (user === 'bob' ? 3 : 2)]}`] });
    }),
  );
  const runs = [];
  for (const { run_id } of submitted) runs.push(await site.ended(run_id));

  expect(new Set(runs.map(({ state }) => state))).toEqual(new Set(['succeeded']));
  const moments = overlaps(runs);
  const peak = (user: string, measure: (run: Run) => number) =>
    Math.max(
      ...moments.map((held) => held.filter((run) => run.user === user).reduce((sum, run) => sum + measure(run), 0)),
    );
  expect(peak('alice', (run) => run.gpus)).toBe(6);
  expect(peak('bob', () => 1)).toBe(2);
  for (const held of moments) {
    const devices = held.flatMap(({ log }) => devicesIn(log));
    expect(new Set(devices).size).toBe(held.reduce((sum, run) => sum + run.gpus, 0));
    expect(devices.length).toBeLessThanOrEqual(16);
  }
});

test('a job that can never fit is refused, and one that must wait says what for', async () => {
  const site = Deployment.forTest();
  await site.addUsers('alice');
  await site.json('admin set-quota alice --gpus 4 --daily-gpu-hours 10');
  const submit = `submit ${site.experiment(FOREVER)} --profile h200`;
  expect(await site.refusal(`${submit}:8`, alice)).toEqual({
    code: 'quota_exceeded',
    message: expect.stringContaining('4 GPUs'),
  });
  expect((await site.refusal(`${submit}:4 --time-limit 3h`, alice)).message).toContain('10 GPU-hours');

  const first = await site.start(`${submit}:3`, alice);
  const second = await site.json(`${submit}:2`, alice);
  expect(second).toMatchObject({
    state: 'queued',
    reason: 'Waiting for your GPU quota: it needs 2, and you hold 3 of 4.',
  });
  expect((await site.tp('job ls', alice)).stdout).toContain(second.reason);
  expect(await site.json('status', alice)).toMatchObject({
    usage: { gpus: 3, jobs: 1 },
    quota: { gpus: 4, jobs: null },
  });
  await site.json(`job stop ${first}`, alice);
  await site.untilLogged(second.run_id, 'ready');
});

test('a large job is not overtaken by later small ones, even when server.yaml changes meanwhile', async () => {
  const site = Deployment.forTest();
  const submit = `submit ${site.experiment(FOREVER)} --profile`;
  const small = await site.start(`${submit} h200:1`);
  site.configure({ profiles: { a100: { ...H200, series: 'a100' }, h200: H200 } });
  const large = await site.json(`${submit} h200:16`);
  const later = await site.json(`${submit} h200:1`);
  expect(large.reason).toBe('Waiting for 16 GPUs of h200: 15 of its 16 are free.');
  expect(later.reason).toContain(`Waiting behind ${large.run_id}`);
  expect((await site.json(`${submit} a100:16`)).state).not.toBe('queued');

  await site.json(`job stop ${small}`);
  await site.untilLogged(large.run_id, 'ready');
  expect(await site.json(`job stop ${later.run_id}`)).toMatchObject({ state: 'stopped', started_at: null });
});

test("a job is stopped when the day's GPU-hours are used up, and deleting it gives none back", async () => {
  // The quota renews at midnight, so the test keeps away from it.
  const site = Deployment.forTest({ default_quota: { daily_gpu_hours: 0.01 } }, withClockAt('2030-01-01T12:00:00Z'));
  const submit = `submit ${site.experiment(FOREVER)} --profile h200:16`;
  const run = await site.json(`${submit} --wait`, {}, 1);
  expect(run).toMatchObject({ state: 'stopped', reason: 'The daily quota of 0.01 GPU-hours is used up.' });
  await site.json(`job delete ${run.run_id}`);
  expect((await site.json(submit)).reason).toContain('renews at 00:00 UTC');
});

describe.skipIf(await lacks('Linux'))('on a machine with GPUs', () => {
  function machine(settings: object) {
    const site = Deployment.forTest({ profiles: undefined, monitor_interval: '0.3s', watchdog_grace: 1, ...settings });
    const sleep = uniqueSleep();
    const busy = sleep.command.split(' ')[1] ?? '';
    const bin = writeFiles(join(site.dir, 'bin'), { 'nvidia-smi': fixture('machine/nvidia-smi'), busy, gpus: '' });
    site.env.PATH = `${bin}:${site.env.PATH}`;
    const start = () =>
      site.start(`submit ${site.experiment(`echo devices $CUDA_VISIBLE_DEVICES; ${sleep.command}`)} --profile h100:2`);
    const samples = async (runId: string) => (await site.api().metrics(runId, { key: 'hardware:cpu_percent' })).length;
    const pastTheGrace = async (runId: string) => {
      const before = await samples(runId);
      await expect.poll(() => samples(runId)).toBeGreaterThan(before + 5);
    };
    return { site, start, pastTheGrace, use: (gpus: string) => writeFiles(bin, { gpus }) };
  }

  test('they are offered as a profile and sampled, and a job that takes more than it holds is warned, then stopped', async () => {
    const { site, start, use, pastTheGrace } = machine({});
    expect(await site.json('profiles')).toMatchObject([
      { name: 'cpu' },
      { name: 'h100', gpus_per_node: 4, emulated: false },
    ]);
    use('0 1');
    const runId = await start();
    await pastTheGrace(runId);
    expect(await site.api().run(runId)).toMatchObject({ state: 'running', alerts: [] });
    const points = await site.json('job metrics --hardware');
    expect(
      Object.fromEntries(points.map(({ key, value }: { key: string; value: number }) => [key.slice(9), value])),
    ).toEqual({
      cpu_percent: expect.any(Number),
      memory_mib: expect.toSatisfy((mib: number) => mib > 0.1 && mib < 100),
      'gpu0/utilization_percent': 90,
      'gpu0/memory_mib': 41000,
      'gpu1/utilization_percent': 91,
      'gpu1/memory_mib': 41001,
    });

    use('0 1 2');
    const run = await site.ended(runId);
    expect(run).toMatchObject({ state: 'stopped', alerts: [{ code: 'gpu_overuse' }] });
    expect(run.log).toMatch(
      /devices 0,1\nwarning: The job uses 3 GPUs \(0, 1, 2\) but holds 2 GPUs \(0, 1\).*\nstopped: Stopped by the watchdog/,
    );
  });

  test('with "watchdog: warn" it is only warned', async () => {
    const { site, start, use, pastTheGrace } = machine({ watchdog: 'warn' });
    use('3');
    const runId = await start();
    await site.untilLogged(runId, 'warning: The job uses 1 GPU (3)');
    await pastTheGrace(runId);
    expect(await site.api().run(runId)).toMatchObject({
      state: 'running',
      alerts: [{ code: 'gpu_overuse', over: false }],
    });
    use('0');
    await expect.poll(async () => (await site.api().run(runId)).alerts).toMatchObject([{ over: true }]);
  });
});
