// Each sslmode, beside psql, on a real PostgreSQL with a self-signed certificate.
import { spawnSync } from 'node:child_process';
import { chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { freePort } from '../../../src/isolation/listen.ts';
import { connectAlone, openPostgres } from '../../../src/server/db/postgres.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { Postgres } from '../../support/deployment/postgres.ts';
import { makeCertificate } from '../../support/machine/certificates.ts';
import { lacks, postgresBin } from '../../support/machine/needs.ts';

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const HOW = "select case when ssl then 'tls' else 'plain' end as how from pg_stat_ssl where pid = pg_backend_pid()";
const RULES = `local all all trust
hostssl tls_only,restored all 127.0.0.1/32 trust
hostnossl plain_only all 127.0.0.1/32 trust
host postgres all 127.0.0.1/32 trust`;

function psql(url: string, ...commands: string[]): string {
  const { status, stdout } = spawnSync(`${postgresBin()}/psql`, [
    '-XAt',
    url,
    ...commands.flatMap((one) => ['-c', one]),
  ]);
  return status === 0 ? String(stdout).trim() : 'refused';
}

async function ours(url: string): Promise<string | undefined> {
  const db = await openPostgres(url).catch(() => undefined);
  if (!db) return 'refused';
  const alone = await connectAlone(url, () => {});
  const [{ rows }, own] = await Promise.all([sql.raw<{ how: string }>(HOW).execute(db), alone.query(HOW)]);
  await Promise.all([db.destroy(), alone.end()]);
  expect(own.rows).toEqual(rows);
  return rows[0]?.how;
}

describe.skipIf(await lacks('postgresql', 'openssl'))('PostgreSQL over TLS', () => {
  let postgres: Postgres;
  let [port, ownRoot, otherRoot] = [0, '', ''];
  let listening: string[];
  const urlOf = (query: string, database = 'postgres', host = '127.0.0.1') =>
    `postgres://tests@${host}:${port}/${database}?${query}`;
  const expectBoth = async (url: string, how: string | undefined) =>
    expect([psql(url, HOW), await ours(url)], url).toEqual([how, how]);

  beforeAll(async () => {
    postgres = await Postgres.start();
    await postgres.down();
    const { cert, key } = makeCertificate(postgres.dir, 'database', 'DNS:localhost');
    const { uid, gid } = statSync(postgres.dir);
    chownSync(key, uid, gid);
    [ownRoot, otherRoot] = [cert, makeCertificate(postgres.dir, 'other', 'DNS:other').cert];
    port = await freePort();
    writeFileSync(join(postgres.dir, 'data', 'pg_hba.conf'), RULES);
    listening = ['listen_addresses=127.0.0.1', `port=${port}`];
    await postgres.up(...listening, 'ssl=on', `ssl_cert_file=${cert}`, `ssl_key_file=${key}`);
    psql(urlOf(''), ...['tls_only', 'plain_only', 'restored'].map((name) => `create database ${name}`));
  });
  afterEach(() => void vi.unstubAllEnvs());
  afterAll(() => postgres.close());

  test.each([
    ['no root certificate', (mode: string) => urlOf(mode), 'plain plain tls tls refused refused'],
    ['its root, by another name', (mode) => urlOf(`${mode}&sslrootcert=${ownRoot}`), 'plain plain tls tls tls refused'],
    [
      'its root and name',
      (mode) => urlOf(`${mode}&sslrootcert=${ownRoot}`, 'postgres', 'localhost'),
      'plain plain tls tls tls tls',
    ],
    ['another root', (mode) => urlOf(`${mode}&sslrootcert=${otherRoot}`), 'plain plain plain refused refused refused'],
    ['a database that needs TLS', (mode) => urlOf(mode, 'tls_only'), 'refused tls tls tls refused refused'],
    ['a database that refuses TLS', (mode) => urlOf(mode, 'plain_only'), 'plain plain plain refused refused refused'],
    ['a socket', (mode) => urlOf(`${mode}&host=${postgres.dir}`), 'plain plain plain plain plain plain'],
  ] as [string, (mode: string) => string, string][])('every mode, with %s', async (_, url, expected) => {
    for (const [at, mode] of MODES.entries()) await expectBoth(url(`sslmode=${mode}`), expected.split(' ')[at]);
  });

  test('the variables count where the URL is silent', async () => {
    await expectBoth(urlOf(''), 'tls');
    vi.stubEnv('PGSSLMODE', 'disable');
    await expectBoth(urlOf(''), 'plain');
    await expectBoth(urlOf('sslmode=require'), 'tls');
    vi.stubEnv('PGSSLMODE', 'require').stubEnv('PGSSLROOTCERT', otherRoot);
    await expectBoth(urlOf(''), 'refused');
    await expectBoth(urlOf(`sslrootcert=${ownRoot}`), 'tls');
  });

  test('a failure says what to set', async () => {
    await expect(openPostgres(urlOf('sslmode=verify-full'))).rejects.toThrow(/self-signed.*set sslrootcert/);
    await expect(openPostgres(urlOf('ssl=true'))).rejects.toThrow('self-signed');
    await expect(openPostgres(urlOf(`sslrootcert=${ownRoot}`))).rejects.toThrow('a name in its certificate');
    await expect(openPostgres(urlOf('sslmode=required'))).rejects.toThrow('Write one of disable');
    await expect(openPostgres(urlOf('sslmode=require&sslrootcert=/missing'))).rejects.toThrow('cannot be read');
  });

  test('a server starts, is backed up and is restored under sslmode=require', async () => {
    const [site, copy] = ['tls_only', 'restored'].map((name) =>
      Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: urlOf('sslmode=require', name) }),
    ) as [Deployment, Deployment];
    await site.addUsers('alice');
    const file = join(site.dir, 'all.tar.gz');
    await site.json(['server', 'backup', file]);
    await copy.json(['server', 'restore', file]);
    expect(psql(urlOf('', 'restored'), 'select name from users order by 1')).toBe('admin\nalice');
  });

  test('with TLS off, only the modes that insist on it fail', async () => {
    await postgres.down();
    await postgres.up(...listening);
    for (const [at, mode] of MODES.entries()) await expectBoth(urlOf(`sslmode=${mode}`), at < 3 ? 'plain' : 'refused');
  });
});
