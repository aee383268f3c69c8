import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openDatabase } from '../../../src/server/db/open.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { createDatabase, Postgres } from '../../support/deployment/postgres.ts';
import { playMoves, RIGHT } from '../../support/episodes/moves.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

describe.skipIf(await lacks('postgresql'))('a backup', () => {
  let postgres: Postgres;
  afterAll(() => postgres.close());
  const site = Deployment.forSuite();
  const file = join(site.dir, 'all.tar.gz');
  let before: unknown;

  /** All that the API tells of what is stored. */
  async function contents(of: Deployment) {
    const api = of.api('bob');
    const runs = await api.runs({ limit: 100 });
    const records = async ({ run_id: id }: { run_id: string }) => [
      { ...(await api.run(id)), out_dir: undefined },
      ...(await Promise.all([
        api.logs(id, {}),
        api.episodes(id, {}),
        api.metrics(id, { limit: 1000 }),
        api.samples(id, {}),
      ])),
    ];
    return Promise.all([
      api.artifacts('environment'),
      api.volumes(),
      api.secrets(),
      api.tokens(),
      ...runs.map(records),
    ]);
  }

  async function expectWhole(restored: Deployment) {
    await restored.json('server start');
    expect(await contents(restored)).toEqual(before);
    const check = restored.experiment('[ "$HF_TOKEN" = hf_hush ]');
    await restored.run(`submit ${check} --environment admin/sums`, { as: 'bob' });
    await restored.api('bob').deleteRun((await restored.api('bob').runs({ limit: 1 }))[0]?.run_id ?? '');
  }

  beforeAll(async () => {
    postgres = await Postgres.start();
    const bob = { as: 'bob' };
    await site.addUsers('bob');
    await site.json('secret set HF_TOKEN hf_hush', bob);
    await site.pushEnvironment();
    await site.json('env share sums bob --grant train+eval');
    await site.json(['volume', 'push', 'notes', site.folder({ a: 'x' })], bob);
    const reporter = site.experiment(`node report.mjs; printf 'a\\0b \\342\\200\\250 é\\n'`, {
      'report.mjs': fixture('jobs/report.mjs'),
    });
    const { run_id } = await site.run(`submit ${reporter} --volume notes`, bob);
    await playMoves(site, `eval --environment admin/sums --run-id ${run_id}`, RIGHT, bob);
    before = await contents(site);
    await site.json(['server', 'backup', file]);
  });

  test('of a running server is private, and is never written over', async () => {
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await site.refusal(['server', 'backup', file])).toMatchObject({ code: 'already_exists' });
    for (const command of [['server', 'restore', file], 'server compact'])
      expect((await site.refusal(command)).message).toContain('tp server stop');
    await site.json('server stop');
    const { bytes_before, bytes_after } = await site.json('server compact');
    expect(bytes_after).toBeLessThanOrEqual(bytes_before);
    expect((await site.refusal(['server', 'restore', file])).message).toContain('never writes over data');
  });

  test('that is cut short restores nothing', async () => {
    const other = Deployment.forTest();
    const cut = join(other.dir, 'cut.tar.gz');
    writeFileSync(cut, readFileSync(file).subarray(0, -40));
    expect((await other.refusal(['server', 'restore', cut])).message).toContain('not a whole backup');
    expect(await other.json('admin users')).toHaveLength(1);
    await other.json('server stop');
    expect((await other.refusal(['server', 'restore', file])).message).toContain('holds another deployment');
  });

  test('carries the data over to PostgreSQL whole, and from there to a new home', async () => {
    site.env.TUNEPLANE_DATABASE_URL = createDatabase(postgres.dir);
    expect((await site.refusal('server start')).message).toContain('To move it from SQLite');
    await site.json(['server', 'restore', file]);
    expect((await site.refusal('server compact')).message).toContain('VACUUM FULL');
    expect(existsSync(`${site.home.database}.carried-over`)).toBe(true);
    expect((await site.refusal('server start', { env: { TUNEPLANE_DATABASE_URL: '' } })).message).toContain(
      'set TUNEPLANE_DATABASE_URL',
    );
    await expectWhole(site);

    const other = Deployment.forTest();
    Object.assign(other.tokens, site.tokens);
    await other.json(['server', 'restore', (await site.json('server backup')).file]);
    await expectWhole(other);
  });

  test.each(['SQLite', 'PostgreSQL'])(
    'or a server is refused by a build that is older than the schema, on %s',
    async (kind) => {
      const url = kind === 'SQLite' ? undefined : createDatabase(postgres.dir);
      const newer = Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: url });
      await newer.json('server start');
      await newer.json('server stop');
      const db = await openDatabase(newer.home, url);
      await db.insertInto('schema_migrations').values({ version: 1000, applied_at: '' }).execute();
      await db.destroy();
      for (const command of ['server start', 'server backup'])
        expect((await newer.json(command, {}, 1)).error.message).toContain('Upgrade Trainplane');
    },
  );
});
