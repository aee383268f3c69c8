// The server's migrations and queries, on a real PostgreSQL.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync } from 'node:fs';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { writeJsonFile } from '../src/files/json-file.ts';
import { identify } from '../src/isolation/process-table.ts';
import { buildApp } from '../src/server/app.ts';
import { migrate } from '../src/server/db/migrate.ts';
import type { Db } from '../src/server/db/tables.ts';
import { openServices } from '../src/server/open-services.ts';
import { Supervisor } from '../src/server/queue/supervisor.ts';
import { Deployment } from './support/deployment.ts';
import { fixture, folderOf } from './support/files.ts';
import { lacks, postgresBin } from './support/needs.ts';

async function startPostgres(): Promise<Db> {
  const dir = folderOf();
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  execFileSync(`${postgresBin()}/initdb`, ['-D', 'data', '-U', 'tests', '-E', 'UTF8', '--no-sync', '-A', 'trust'], {
    ...user,
    cwd: dir,
  });
  const options = ['-D', 'data', '-c', 'listen_addresses=', '-c', `unix_socket_directories="${dir}"`];
  const server = spawn(`${postgresBin()}/postgres`, options, { ...user, cwd: dir, stdio: 'ignore' });
  pg.types.setTypeParser(pg.types.builtins.INT8, Number);
  const db: Db = new Kysely({
    dialect: new PostgresDialect({ pool: new pg.Pool({ host: dir, user: 'tests', database: 'postgres' }) }),
  });
  onTestFinished(async () => {
    await db.destroy();
    if (server.kill('SIGTERM')) await once(server, 'exit');
  });
  await expect.poll(() => sql`select 1`.execute(db)).toBeDefined();
  return db;
}

test.skipIf(await lacks('postgresql'))('a team works on PostgreSQL as it does on SQLite', async () => {
  const db = await startPostgres();
  const site = Deployment.forTest({ default_quota: { daily_gpu_hours: 100 } });
  mkdirSync(site.home.state);
  const services = await openServices(site.home, db, {});
  await migrate(db);
  const supervisor = new Supervisor(services);
  const api = await buildApp(services, supervisor);
  writeJsonFile(site.home.address, {
    ...identify(process.pid),
    url: await api.listen({ host: '127.0.0.1', port: 0 }),
    localKey: services.localKey,
  });
  const errors: unknown[] = [];
  supervisor.start((error) => errors.push(error));
  onTestFinished(() => api.close().then(() => supervisor.stop()));

  const bob = { as: 'bob' };
  await site.addUsers('bob');
  await site.json('admin set-quota bob --jobs 1');
  await site.json('secret set HF_TOKEN hf_hush', bob);
  await site.pushEnvironment();
  await site.json('env share sums bob');
  await site.json(['volume', 'push', 'notes', site.folder({ a: 'x' })], bob);
  const script = `node play.mjs 7111 0; node report.mjs; printf 'a\\0b\\n'; touch "\${TUNEPLANE_DATASET_OUT_DIR:-.}/rows"`;
  const experiment = site.experiment(script, { 'play.mjs': fixture('play.mjs'), 'report.mjs': fixture('report.mjs') });
  const run = await site.run(
    `submit ${experiment} --environment admin/sums --profile h200:8 --volume notes --output-dataset made --then eval`,
    bob,
  );

  expect(run).toMatchObject({
    episodes: { scored: 2, mean_reward: 0.5 },
    output_dataset: 'bob/made@v1',
    hparams: { key: '***' },
  });
  expect((await site.tp(`job logs ${run.run_id} -n 2`, bob)).stdout).toBe('a\uFFFDb\ndataset: published bob/made@v1\n');
  expect(await site.json('job metrics --key gap', bob)).toMatchObject([{ step: 9, value: '-Infinity' }]);
  expect(await site.json('job samples --status scored', bob)).toHaveLength(2);
  expect((await site.json('status', bob)).usage.daily_gpu_hours).toBeGreaterThan(0);
  await site.json(`job delete ${run.run_id}`, bob);
  expect(await site.json('job ls', bob)).toMatchObject([{ operation: 'eval', state: 'succeeded' }]);
  expect((await site.json('admin audit')).length).toBeGreaterThan(5);
  expect(errors).toEqual([]);
});
