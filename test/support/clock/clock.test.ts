// Other tests, and ".ci/full clock", prove nothing about dates unless a shifted clock reaches the product's processes.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Deployment, FOREVER } from '../deployment/deployment.ts';
import { fixture } from '../files.ts';
import { withClockAt } from './clock.ts';

const HOUR_MS = 3_600_000;

/** How far from `expected` the server, the episode server and the runner each think it is, in whole hours. */
async function hoursOff(site: Deployment, expected: number) {
  await site.pushEnvironment();
  const experiment = site.experiment(`node play.mjs 7111; ${FOREVER}`, { 'play.mjs': fixture('jobs/play.mjs') });
  const runId = await site.start(`submit ${experiment} --environment sums`);
  const [api, samples] = [site.api(), { key: 'hardware:cpu_percent' }];
  await expect.poll(() => api.episodes(runId, {})).toHaveLength(1);
  await expect.poll(() => api.metrics(runId, samples)).not.toEqual([]);
  const off = (time: number) => Math.round(Math.abs(time - expected) / HOUR_MS);
  return {
    server: off(Date.parse((await api.run(runId)).created_at)),
    episodeServer: off(Date.parse((await api.episodes(runId, {}))[0]?.ended_at ?? '')),
    runner: off(Number((await api.metrics(runId, samples))[0]?.time) * 1000),
  };
}

const SAMPLING = { monitor_interval: '0.2s' };
const AGREED = { server: 0, episodeServer: 0, runner: 0 };

test('a deployment can be given a clock of its own', async () => {
  const time = '2021-03-04T05:06:07Z';
  expect(await hoursOff(Deployment.forTest(SAMPLING, withClockAt(time)), Date.parse(time))).toEqual(AGREED);
});

// Only ".ci/full clock" shifts the suite's clock. In any other run there is nothing to check.
test.runIf(process.env.CLOCK_SHIFT_MS)("the suite's shift and time zone reach every deployment", async () => {
  const machineNow = Number(execFileSync('date', ['+%s'])) * 1000;
  const site = Deployment.forTest(SAMPLING);
  expect(await hoursOff(site, machineNow + Number(process.env.CLOCK_SHIFT_MS))).toEqual(AGREED);
  expect(readFileSync(`/proc/${site.address.pid}/environ`, 'utf8').split('\0')).toContain(`TZ=${process.env.TZ}`);
});
