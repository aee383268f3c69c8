import { execFileSync } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { createDatabase, Postgres } from '../../support/deployment/postgres.ts';
import { lacks, postgresBin } from '../../support/machine/needs.ts';

test.skipIf(await lacks('postgresql'))(
  "a database that its URL's user cannot create tables in names the fix",
  async () => {
    const postgres = await Postgres.start();
    onTestFinished(() => postgres.close());
    const url = createDatabase(postgres.dir);
    const psql = (statement: string) => execFileSync(`${postgresBin()}/psql`, [url, '-c', statement]);
    psql('create role guest login; revoke create on schema public from public');
    const site = Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: url.replace('tests@', 'guest@') });
    const refused = await site.tp('server start');
    expect(refused.stderr).toContain('alter database <name> owner to <user>');

    psql(`alter database "${new URL(url).pathname.slice(1)}" owner to guest`);
    expect((await site.tp('server start')).code).toBe(0);
  },
);
