import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, expect, test } from 'vitest';
import type { QuotaChange } from '../../../src/contract/api/quotas.ts';
import type { SubmissionInput } from '../../../src/contract/api/submission.ts';
import { ensureGroup } from '../../../src/server/accounts/groups.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER, H200 } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';

const SETTINGS = {
  profiles: { h200: H200, a100: { ...H200, series: 'a100' } },
  default_quota: { gpus: 32, storage: '2G' },
};
const site = Deployment.forSuite(SETTINGS);
const USERS = ['alice', 'bob', 'carol'];
const requests: Record<string, SubmissionInput> = {};
let experiment: string;

const submit = (user: string, profile: string, more: Partial<SubmissionInput> = {}) =>
  site.api(user).submit({ ...(requests[user] as SubmissionInput), profiles: [profile], ...more });
const setQuota = (name: string, quota: QuotaChange) => site.api().changeUser(name, { quota });
const now = (run: { run_id: string }) => site.api().run(run.run_id);
const refusalOf = (call: Promise<unknown>) =>
  call.then(
    () => 'admitted',
    ({ code, message }) => `${code}: ${message}`,
  );
const transfer = (id: string, owner: string) =>
  withDatabase(site, (db) => db.updateTable('runs').set({ owner }).where('id', '=', id).execute());

beforeAll(async () => {
  await site.json('server start');
  experiment = site.experiment(`echo "key=$API_KEY mode=$MODE"; ${FOREVER}`);
  for (const user of USERS) {
    site.tokens[user] = (await site.api().addUser(user)).token;
    requests[user] = await submissionOf(site, user === 'alice' ? experiment : site.experiment(FOREVER), user);
  }
  await withDatabase(site, async (db) => {
    for (const group of ['lab', 'vision']) await ensureGroup(db, group);
    const members = [
      ['lab', 'alice'],
      ['lab', 'bob'],
      ['vision', 'alice'],
    ] as const;
    const rows = members.map(([group_name, member]) => ({ group_name, member, added_by: 'admin' as const }));
    await db.insertInto('group_members').values(rows).execute();
  });
});

afterEach(async () => {
  await site.stopAll();
  await site.api().resumeQueue();
  for (const name of [...USERS, 'lab', 'vision']) await setQuota(name, { reset: true });
});

test('a higher priority goes first, within a limit that also binds a resume and a queued run', async () => {
  expect(await refusalOf(submit('alice', 'cpu', { priority: 1 }))).toContain(
    'priority 1, and your quota allows at most 0',
  );
  for (const user of ['alice', 'bob']) await setQuota(user, { priority: 5 });
  const holder = await submit('carol', 'h200:16');
  const humble = await site.json(`submit ${experiment} --profile h200:16 --priority -1`, { as: 'carol' });
  const plain = await submit('carol', 'h200:16');
  const demoted = await submit('bob', 'h200:16', { priority: 5 });
  const urgent = await submit('alice', 'h200:16', { priority: 3 });
  await setQuota('bob', { priority: 0 });
  expect(await now(demoted)).toMatchObject({
    priority: 5,
    reason: expect.stringContaining('priority of 5 counts as 0'),
  });
  expect((await now(holder)).state).toMatch(/starting|running/);

  let running = holder;
  for (const next of [urgent, plain, demoted, humble]) {
    await site.api().stop(running.run_id);
    await expect.poll(async () => (await now(next)).started_at).not.toBeNull();
    running = next;
  }
  expect((await site.api('alice').resume(urgent.run_id)).priority).toBe(3);
  expect(await refusalOf(site.api('bob').resume(demoted.run_id))).toContain('Give --priority 0');
  expect((await site.json(`job resume ${demoted.run_id} --priority 0`, { as: 'bob' })).priority).toBe(0);
});

test('a short job is backfilled onto idle GPUs, and the large job starts ahead of the others', async () => {
  const first = await submit('alice', 'h200:4', { time_limit_s: 5 * 3600 });
  const large = await submit('bob', 'h200:16');
  const open = await submit('carol', 'h200:2');
  const long = await submit('carol', 'h200:2', { time_limit_s: 5 * 3600 });
  const short = await submit('carol', 'h200:8', { time_limit_s: 3600, set: ['train=true'] });
  const reason =
    "Waiting behind another user's run, which is ahead in the queue and needs the same GPUs. With --time-limit 4h or less, it could start now.";
  expect([open.reason, long.reason]).toEqual([reason, reason]);
  expect((await site.ended(short.run_id)).state).toBe('succeeded');
  await site.api().stop(first.run_id);
  await site.untilLogged(large.run_id, 'ready');
  expect([(await now(open)).state, (await now(long)).state]).toEqual(['queued', 'queued']);
});

test('set-quota sets each limit, refuses an unknown profile, and goes back to the default', async () => {
  const set = async (flags: string) => (await site.json(`admin set-quota carol ${flags}`)).quota;
  const defaults = (await site.api('carol').account()).quota;
  expect(defaults).toMatchObject({ gpus: 32, storage: 2 * 2 ** 30, priority: 0, profiles: null });
  const limits = { gpus: null, storage: 500 * 2 ** 30, priority: 2, profiles: ['cpu', 'h200'] };
  expect(await set('--gpus none --storage 500G --priority 2 --profiles cpu,h200')).toEqual({ ...defaults, ...limits });
  expect(await set('--profile h200 --gpus 4')).toMatchObject({ gpus: null, profile_gpus: { h200: 4 } });
  expect(await refusalOf(setQuota('carol', { profiles: ['h20'] }))).toContain('There is no profile "h20"');
  expect(await refusalOf(setQuota('carol', { profile_gpus: { b200: 1 } }))).toContain('There is no profile "b200"');

  expect(await refusalOf(submit('carol', 'a100:1'))).toContain('your quota allows only cpu, h200');
  expect(await refusalOf(submit('carol', 'h200:8'))).toContain('your quota of 4 h200 GPUs would never');
  await submit('carol', 'h200:3');
  expect((await submit('carol', 'h200:2')).reason).toBe(
    'Waiting for your h200 quota: it needs 2, and you hold 3 of 4.',
  );
  expect((await site.tp('status', { as: 'carol' })).stdout).toMatch(/GPUs of h200 +3 of 4\n.*storage limit +500 GiB/s);

  expect(await set('--gpus default')).toMatchObject({ gpus: 32, priority: 2 });
  expect(await set('--reset')).toEqual(defaults);
  await setQuota('carol', { jobs: 0 });
  expect(await refusalOf(submit('carol', 'cpu'))).toBe(
    'quota_exceeded: No job can run, since your quota is 0 jobs at once. Have an administrator run "tp admin set-quota carol".',
  );
});

test('default_quota may name only profiles that exist', async () => {
  site.configure({ ...SETTINGS, default_quota: { profile_gpus: { h20: 4 } } });
  const refusal = await refusalOf(submit('carol', 'cpu'));
  site.configure(SETTINGS);
  expect(refusal).toMatch(/settings_invalid.*there is no profile "h20"/s);
});

test("a job must fit the quota of each of its submitter's groups, and stays counted there if they leave", async () => {
  await setQuota('lab', { gpus: 6 });
  await setQuota('vision', { gpus: 4 });
  expect(await refusalOf(submit('alice', 'h200:5'))).toMatch(/the group vision's quota of 4 GPUs.*set-quota vision/);
  const bobs = await submit('bob', 'h200:5');
  const alices = await submit('alice', 'a100:2');
  expect(alices.reason).toBe("Waiting for the group lab's GPU quota: it needs 2, and its members hold 5 of 6.");
  expect((await submit('carol', 'h200:8')).state).not.toBe('queued');

  await withDatabase(site, async (db) => {
    const membership = await db.deleteFrom('group_members').where('member', '=', 'bob').returningAll().execute();
    const inUse = (await site.api('alice').quotas()).map(({ name, usage }) => [name, usage.gpus]);
    await db.insertInto('group_members').values(membership).execute();
    expect(inUse).toEqual([
      ['alice', 0],
      ['lab', 5],
      ['vision', 0],
    ]);
  });
  await site.api().stop(bobs.run_id);
  await site.untilLogged(alices.run_id, 'ready');
});

test("the members of a run's group list, stop and resume it, each as themselves", async () => {
  const { run_id: id } = await submit('alice', 'h200:1', { env: { API_KEY: 'sk-0123456789abcdef', MODE: 'fast' } });
  await site.untilLogged(id, 'ready');
  await transfer(id, 'lab');
  const listed = async (user: string, query: object) => (await site.api(user).runs(query)).map(({ run_id }) => run_id);
  for (const query of [{ all: true }, { user: 'lab' }, { user: 'alice' }]) {
    expect(await listed('bob', query)).toContain(id);
    expect(await listed('carol', query)).not.toContain(id);
  }
  expect(await refusalOf(site.api('carol').stop(id))).toContain('not_found');
  await site.api('bob').stop(id);
  await site.ended(id);

  const resumed = await site.api('bob').resume(id);
  expect(resumed).toMatchObject({
    user: 'bob',
    submitter: 'bob',
    warnings: expect.arrayContaining([expect.stringContaining('API_KEY')]),
  });
  await site.untilLogged(resumed.run_id, 'key= mode=fast');
  expect(await site.api('bob').shares('run', resumed.run_id)).toMatchObject({ shared_with: ['lab'] });
  const since = resumed.created_at;
  expect(await site.json(`job ls --all --since ${since}`)).toMatchObject([{ run_id: resumed.run_id }]);
});

test("a transfer does not open an evaluation's held-out tasks to its new owner", async () => {
  await site.pushEnvironment({}, {}, { as: 'alice' });
  const { run_id: id } = await submit('alice', 'cpu', { operation: 'eval', environment: 'sums' });
  await transfer(id, 'carol');
  expect((await site.api('carol').run(id)).submitter).toBe('alice');
  expect(await refusalOf(site.api('carol').logs(id, {}))).toContain('held-out tasks');
});

test('a drain holds new starts through a restart, lets a job end, and says why', async () => {
  const running = await submit('alice', 'h200:1', { time_limit_s: 3600 });
  await site.untilLogged(running.run_id, 'ready');
  const drained = await site.json(['admin', 'maintenance', 'drain', '--reason', 'new drivers']);
  expect(drained).toMatchObject({
    draining: true,
    drained_by: 'admin',
    running: [{ run_id: running.run_id, ends_by: drained.idle_by }],
  });
  expect(Date.parse(drained.idle_by) - Date.parse(running.created_at)).toBeGreaterThanOrEqual((3600 + 5) * 1000);
  expect(await refusalOf(site.api('alice').resumeQueue())).toContain('forbidden');

  await site.json('server stop');
  await site.json('server start');
  const held = await submit('bob', 'cpu');
  expect(held).toMatchObject({
    state: 'queued',
    reason: expect.stringContaining('Held for maintenance: new drivers.'),
  });
  const waiting = site.json('admin maintenance drain --wait');
  await site.api().stop(running.run_id);
  expect(await waiting).toMatchObject({ reason: 'new drivers', running: [], queued: 1 });

  await site.api().changeUser('bob', { disabled: true });
  await site.api().resumeQueue();
  expect((await now(held)).reason).toBe('Held because bob is disabled. It goes on after "tp admin enable bob".');
  await site.api().changeUser('bob', { disabled: false });
  site.tokens.bob = (await site.api().issueToken({ user: 'bob' })).token;
  await site.untilLogged(held.run_id, 'ready');
  const deeds = (await site.api().audit({})).filter(({ action }) => action === 'maintenance');
  expect(deeds.map(({ subject, detail }) => [subject, detail])).toEqual([
    ['resume', ''],
    ['drain', ''],
    ['drain', 'new drivers'],
  ]);
});

test("cancel-all stops one user's runs, and none of them starts in the gap", async () => {
  const [running, second] = [await submit('alice', 'h200:16'), await submit('alice', 'h200:16')];
  const bobs = await submit('bob', 'cpu');
  expect(await refusalOf(site.api('bob').cancelAll({ user: 'alice' }))).toContain('forbidden');
  expect((await site.api('alice').cancelAll({ queued: true })).stopped).toEqual([second.run_id]);
  const third = await submit('alice', 'h200:16');
  expect(await site.json('job cancel-all --user alice --yes')).toEqual({
    user: 'alice',
    stopped: [third.run_id, running.run_id],
  });
  expect(await now(third)).toMatchObject({ state: 'stopped', started_at: null });
  expect((await now(running)).state).toBe('stopped');
  expect((await now(bobs)).state).toMatch(/starting|running/);
});

test('usage is clipped to its window, and counts deleted runs and those of an earlier release', async () => {
  const mixed = await submit('alice', '', { profiles: ['train=h200:4', 'rollout=a100:2'] });
  const [old, live] = [await submit('carol', 'h200:8'), await submit('bob', 'a100:1')];
  for (const { run_id } of [mixed, old]) await site.ended((await site.api().stop(run_id)).run_id);
  await site.api().deleteRun(mixed.run_id);
  await withDatabase(site, async (db) => {
    const change = (id: string, changes: object) => db.updateTable('runs').set(changes).where('id', '=', id).execute();
    await change(mixed.run_id, {
      started_at: '2020-01-01T22:00:00.000Z',
      ended_at: '2020-01-02T03:00:00.000Z',
      owner: 'bob',
    });
    await change(old.run_id, {
      started_at: '2020-01-02T10:00:00.000Z',
      ended_at: '2020-01-02T10:30:00.000Z',
      profile_gpus: null,
    });
    await change(live.run_id, { started_at: '2020-01-02T23:00:00.000Z' });
  });
  await site.json('admin usage --since 2020-01-02 --until 2020-01-03 -o usage.csv');
  expect(readFileSync(join(site.project, 'usage.csv'), 'utf8').split('\n')).toEqual([
    'by,name,gpu_hours,runs',
    ...['user,alice,18,1', 'user,carol,4,1', 'user,bob,1,1'],
    ...['group,lab,19,2', 'group,vision,18,1', 'group,,4,1'],
    ...['profile,h200,16,2', 'profile,a100,7,2'],
    '',
  ]);
  const since = '2020-01-02T00:00:00Z';
  expect(await site.api().usage({ since, until: '2020-01-02T10:00:00Z' })).toMatchObject({ gpu_hours: 18, runs: 1 });
  expect(await refusalOf(site.api().usage({ since, until: since }))).toContain('invalid_input');
  expect(await refusalOf(site.api('alice').usage({ since }))).toContain('forbidden');
});
