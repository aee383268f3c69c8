import { readFileSync } from 'node:fs';
import { afterEach, beforeAll, expect, test } from 'vitest';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { retryRun } from '../../../src/server/admission/retry.ts';
import { openServices } from '../../../src/server/open-services.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { writeFiles } from '../../support/files.ts';
import { runnerPid } from '../../support/machine/processes.ts';

/** Hangs the first time, and succeeds once it finds the output of that try. */
const SECOND_TRY = `cd "$TUNEPLANE_OUT_DIR"; if [ -e saved ]; then echo went on; else touch saved; ${FOREVER}; fi`;

const site = Deployment.forSuite();
let request: SubmissionInput;

const submit = async (more: Partial<SubmissionInput>) =>
  (await site.api('alice').submit({ ...request, ...more })).run_id;
const retriesOf = async (id: string) =>
  (await site.api().runs({ all: true, limit: 100 })).filter(({ retry_of }) => retry_of === id);

async function lose(id: string, signal = 'SIGKILL'): Promise<void> {
  await site.untilLogged(id, 'ready');
  process.kill(runnerPid(site, id), signal);
}

async function settled(id: string) {
  await site.ended(id);
  await expect.poll(async () => (await site.api().run(id)).retry_pending).toBe(false);
  return site.api().run(id);
}

/** No job is admitted while server.yaml is broken, so the retry stays pending until the result is called. */
async function holdRetryOf(id: string): Promise<() => void> {
  const settings = readFileSync(`${site.home.home}/server.yaml`, 'utf8');
  await site.untilLogged(id, 'ready');
  writeFiles(site.home.home, { 'server.yaml': 'profiles: 3' });
  await lose(id);
  expect(await site.ended(id)).toMatchObject({ state: 'failed', retry_pending: true });
  return () => void writeFiles(site.home.home, { 'server.yaml': settings });
}

beforeAll(async () => {
  await site.addUsers('alice');
  request = await submissionOf(site, site.experiment(FOREVER), 'alice');
});
afterEach(() => site.stopAll());

test('--wait follows a job whose runner is killed into its retry and its --then step, and succeeds', async () => {
  const experiment = site.experiment({ train: SECOND_TRY, export: 'true' });
  const waiting = site.json(`submit ${experiment} --retries 2 --priority 4 --then export --wait`);
  await expect.poll(() => site.api().runs({ experiment })).toHaveLength(1);
  const id = (await site.api().runs({ experiment }))[0]?.run_id ?? '';
  await lose(id);
  const retry = await waiting;
  expect(retry).toMatchObject({ state: 'succeeded', retry_of: id, retry_number: 1, retries: 2, priority: 4 });
  expect(retry.steps).toMatchObject([
    { operation: 'export', state: 'succeeded', priority: 4, retries: 2, retry_number: 0 },
  ]);
  expect(await site.api().run(id)).toMatchObject({
    state: 'failed',
    reason: 'The runner was killed, or its machine restarted.',
    retried_by: retry.run_id,
  });
  expect((await site.json(`job logs ${id}`)).text).toMatch(/ready.*went on/s);
});

test('a retry keeps its sweep and its place in line, until the retries are used up', async () => {
  const submission = { ...request, profiles: ['h200:16'], retries: 1 };
  const sweep = await site.api('alice').submitSweep({ submission, grid: [{ key: 'seed', values: ['1', '2'] }] });
  const [first = '', second = ''] = sweep.run_ids;
  await lose(first, 'SIGTERM');
  const retry = (await settled(first)).retried_by ?? '';
  await site.untilLogged(retry, 'ready');
  expect((await site.api().run(retry)).sweep).toEqual({ id: sweep.sweep_id, settings: { seed: '1' } });
  expect((await site.api().run(second)).state).toBe('queued');
  await expect(site.api('alice').resume(first)).rejects.toThrow('is being retried');

  await lose(retry);
  expect(await settled(retry)).toMatchObject({ retried_by: null, reason: expect.stringContaining('No retry is left') });
});

test("the job's own error, a kill of its command, its time limit and a stop are not retried", async () => {
  const ids = [
    await submit({ retries: 1, set: ['train=exit 3'] }),
    await submit({ retries: 1, set: ['train=kill -9 $$'] }),
    await submit({ retries: 1, time_limit_s: 1 }),
  ];
  const stopped = await submit({ retries: 1, set: [`train=trap "" TERM; ${FOREVER}`] });
  await site.untilLogged(stopped, 'ready');
  await site.api().stop(stopped);
  await lose(stopped);
  const runs = await Promise.all([...ids, stopped].map(settled));
  expect(runs.map(({ state }) => state)).toEqual(['failed', 'failed', 'stopped', 'stopped']);
  expect(runs.filter(({ retried_by, reason }) => retried_by || /retry/.test(`${reason}`))).toEqual([]);
});

test('a retry that admission refuses says why on the run', async () => {
  const id = await submit({ retries: 1, profiles: ['h200:8'] });
  await site.api().changeUser('alice', { quota: { gpus: 4 } });
  await lose(id);
  expect(await settled(id)).toMatchObject({
    retried_by: null,
    reason: expect.stringMatching(/Its retry was refused\. .*your quota of 4 GPUs/),
  });
  await site.api().changeUser('alice', { quota: { reset: true } });
});

test('a stop cancels a pending retry', async () => {
  const id = await submit({ retries: 1 });
  const release = await holdRetryOf(id);
  const run = await site.api('alice').stop(id).finally(release);
  expect(run).toMatchObject({ retry_pending: false, retried_by: null, reason: expect.stringContaining('cancelled') });
});

test('a pending retry outlives a crash of the server, and a stop of the first run reaches it', async () => {
  const id = await submit({ retries: 3 });
  const release = await holdRetryOf(id);
  process.kill(site.address.pid, 'SIGKILL');
  release();
  await expect.poll(async () => (await site.tp('server start')).code).toBe(0);
  const { retried_by } = await settled(id);
  expect(await site.json(`job stop ${id}`, { as: 'alice' })).toMatchObject({ run_id: retried_by, state: 'stopped' });
  expect(await retriesOf(id)).toMatchObject([{ run_id: retried_by, retry_pending: false }]);
});

test('servers that all try one retry at once queue it once', async () => {
  const id = await submit({ retries: 3 });
  const release = await holdRetryOf(id);
  process.kill(site.address.pid, 'SIGKILL');
  release();
  const services = await openServices(site.home, site.env);
  const run = await services.db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  expect(run.retry_pending).toBe(1);
  await Promise.all([1, 2, 3].map(() => retryRun(services, run)));
  await Promise.all([services.presence.close(), services.db.destroy()]);
  await site.json('server start');
  expect(await retriesOf(id)).toMatchObject([{ run_id: (await settled(id)).retried_by }]);
});

test('a run is retried after its priority limit is lowered, and after it is transferred', async () => {
  await site.addUsers('dora', 'eli');
  await site.api().changeUser('dora', { quota: { priority: 5 } });
  const id = await site.start(`submit ${site.experiment(FOREVER)} --retries 1 --priority 5`, { as: 'dora' });
  await site.api().changeUser('dora', { quota: { priority: 2 } });
  await site.untilLogged(id, 'ready');
  await site.api().transfer('dora', { to: 'eli' });
  await lose(id);
  const retry = (await settled(id)).retried_by ?? '';
  await site.untilLogged(retry, 'ready');
  expect(await site.api('eli').run(retry)).toMatchObject({ user: 'eli', submitter: 'dora', priority: 2 });
});
