import { existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import { MIB } from '../../../src/contract/limits.ts';
import { insertRows } from '../../../src/server/db/insert-rows.ts';
import { openDatabase } from '../../../src/server/db/open.ts';
import { bytesOnDisk } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { completion, scriptedService } from '../../support/deployment/service.ts';

const statusesOf = ({ checks }: { checks: { name: string; status: string }[] }) =>
  Object.fromEntries(checks.map(({ name, status }) => [name, status]));

test('the doctor passes a sound deployment, and says how to fix a broken one', async () => {
  let status = 200;
  const judge = await scriptedService(() => ({ status, body: completion('OK') }));
  const site = Deployment.forTest({ judge: { url: judge.url, model: 'wise' } });
  expect(statusesOf(await site.json('doctor'))).toMatchObject({
    server: 'ok',
    database: 'ok',
    executors: 'ok',
    judge: 'ok',
    sandbox: 'off',
  });

  status = 401;
  await site.addUsers('bob');
  site.configure({
    judge: { url: judge.url, model: 'wise' },
    sandbox_image: '/nonexistent',
    bwrap: '/nonexistent',
    allow_unconfined: false,
    executors: { docker: { socket: join(site.dir, 'no.sock') } },
    workspaces: {
      kind: 'kubernetes',
      kubeconfig: join(site.dir, 'no-config'),
      namespace: 'w',
      helper_image: 'busybox:1',
    },
    profiles: { box: { executor: 'docker', image: 'some:1' } },
  });
  const { code, stdout } = await site.tp('doctor');
  expect(code).toBe(1);
  for (const line of [
    /^problem +isolation .*install bubblewrap/m,
    /^problem +executors .*no\.sock/m,
    /^problem +judge .*TUNEPLANE_JUDGE_API_KEY/m,
    /^problem +sandbox .*TUNEPLANE_SANDBOX_IMAGE/m,
    /^problem +workspaces .*no-config.* cannot be read/m,
  ])
    expect(stdout).toMatch(line);
  expect(statusesOf(await site.json('doctor', { as: 'bob' }))).toEqual({ server: 'ok', 'the rest': 'off' });
});

test('the doctor reports a database that is not there, without its password', async () => {
  const site = Deployment.forTest();
  const env = { TUNEPLANE_DATABASE_URL: `postgres://me:hunter22@localhost/x?host=${encodeURIComponent(site.dir)}` };
  const { code, stdout } = await site.tp('doctor', { env });
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/^problem +server .*postgres:\/\/me@localhost\/x cannot be used.*TUNEPLANE_DATABASE_URL/),
  ]);
});

test('metrics count the runs and the requests', async () => {
  const site = Deployment.forTest();
  const hog = site.experiment(FOREVER);
  await site.untilLogged(await site.start(`submit ${hog} --profile h200:16`), 'ready');
  await site.start(`submit ${hog} --profile h200:4`);
  const reply = await fetch(`${site.address.url}/metrics`, { headers: { authorization: `Bearer ${site.tokenOf()}` } });
  expect((await reply.text()).split('\n')).toEqual(
    expect.arrayContaining([
      'trainplane_gpus{state="running"} 16',
      'trainplane_gpus{state="queued"} 4',
      'trainplane_runs{state="stopping"} 0',
      'trainplane_request_seconds_count{method="POST",route="/api/runs",status="200"} 2',
    ]),
  );
});

test('a server that is told to stop finishes the upload under way, and has logged JSON with no token', async () => {
  const site = Deployment.forTest({ log_level: 'debug' });
  await site.json('server start');
  const log = () => readFileSync(site.home.log, 'utf8');
  const archive = await buffer(packFiles(site.folder({ a: 'x' }), ['a']));
  const body = new PassThrough();
  const upload = site.api().uploadPackage(body);
  body.write(archive.subarray(0, 10));
  await expect.poll(log).toContain('/api/packages');
  const stopped = site.json('server stop');
  await expect.poll(log).toContain('shutting down');
  body.end(archive.subarray(10));
  expect((await upload).digest).toMatch(/^sha256:/);
  await stopped;
  for (const line of log().trim().split('\n'))
    expect(JSON.parse(line)).toMatchObject({ level: expect.any(String), time: expect.any(String) });
  expect(log()).not.toContain(site.tokenOf());
});

test('retention deletes old runs and their packages and gives their space back, but not one whose output is in use', async () => {
  const site = Deployment.forTest({ retention: '30d' });
  const [old, needed, recent] = [
    await site.run(`submit ${site.experiment('true')}`),
    await site.run(`submit ${site.experiment('true')}`),
    await site.run(`submit ${site.experiment('true')}`),
  ];
  const reader = await site.start(`submit ${site.experiment(FOREVER)} --init-from ${needed.run_id}`);
  await site.json('server stop');
  const longAgo = new Date(Date.now() - 31 * 86_400_000);
  const db = await openDatabase(site.home, site.env.TUNEPLANE_DATABASE_URL);
  await db
    .updateTable('runs')
    .set({ ended_at: longAgo.toISOString() })
    .where('id', 'in', [old.run_id, needed.run_id])
    .execute();
  const sample = 'x'.repeat(8 * MIB);
  await db.insertInto('samples').values({ run_id: old.run_id, seq: 1, step: null, sample }).execute();
  await db.destroy();
  const isSqlite = !site.env.TUNEPLANE_DATABASE_URL;
  if (isSqlite) expect(bytesOnDisk(site.home.database)).toBeGreaterThan(sample.length);
  const packages = join(site.home.packages, 'admin');
  for (const name of readdirSync(packages)) utimesSync(join(packages, name), longAgo, longAgo);

  await site.json('server start');
  await expect.poll(() => readdirSync(packages)).toHaveLength(3);
  expect((await site.api().runs({})).map(({ run_id }) => run_id)).toEqual([reader, recent.run_id, needed.run_id]);
  expect([old, needed].map(({ out_dir }) => existsSync(out_dir))).toEqual([false, true]);
  if (isSqlite) await expect.poll(() => bytesOnDisk(site.home.database)).toBeLessThan(2 * MIB);
});

test('audit_retention deletes old entries, leaves one that says so, and touches no others', async () => {
  const site = Deployment.forTest({ audit_retention: '30d' });
  await site.addUsers('bob');
  await site.json('server stop');
  const aged = (days: number, offset: number) => {
    const at = new Date(Date.now() - days * 86_400_000);
    const ordinal = at.getTime() * 1000 + offset;
    return { ordinal, at: at.toISOString(), actor: 'bob', action: 'push', subject: `${days} days old`, detail: '' };
  };
  const db = await openDatabase(site.home, site.env.TUNEPLANE_DATABASE_URL);
  await insertRows(db, 'audit_log', [...Array.from({ length: 6000 }, (_, index) => aged(31, index)), aged(29, 0)]);
  await db.destroy();

  await site.json('server start');
  await expect
    .poll(() => site.api().audit({ limit: 10 }))
    .toMatchObject([
      { actor: 'retention', action: 'delete', subject: 'audit log' },
      { action: 'user', subject: 'bob' },
      { subject: '29 days old' },
    ]);
});
