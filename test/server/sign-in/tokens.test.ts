// Tokens that expire, and logging in again.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { beforeAll, expect, inject, test } from 'vitest';
import { apiClient } from '../../../src/client/api-client.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { Visitor } from '../../support/sign-in/visitor.ts';

const LONG_AGO = '2000-01-01T00:00:00.000Z';

const site = Deployment.forSuite();
const holding = (token: string) => apiClient(() => ({ url: site.address.url, token }));
const listed = async (id: string) => (await site.api().tokens('alice')).find((token) => token.id === id);
const machine = (name: string, env = {}) => ({
  env: { TUNEPLANE_HOME: join(site.dir, name), TUNEPLANE_DATABASE_URL: undefined, ...env },
});

beforeAll(() => site.addUsers('alice'));

test('a token expires, says so, and takes its cookies and tickets with it', async () => {
  const issued = await site.json('token create --label ci --expires 30d', { as: 'alice' });
  expect((Date.parse(issued.expires_at) - Date.parse(issued.created_at)) / 86_400_000).toBeCloseTo(30, 1);
  expect((await site.refusal('token create --expires 30')).message).toContain('with its unit');
  const api = holding(issued.token);
  await expect(api.issueToken({ expires_in: 1e12 })).rejects.toThrow('at most 100 years');
  await expect(api.issueToken({ expires_in: 31 * 86_400 })).rejects.toThrow(
    `none that lasts past ${issued.expires_at}`,
  );
  const [browser, { ticket }] = [new Visitor(site.address.url), await api.ticket()];
  await browser.api.signIn({ token: issued.token });
  expect((await browser.api.account()).name).toBe('alice');

  await withDatabase(site, (db) =>
    db.updateTable('tokens').set({ expires_at: LONG_AGO }).where('id', '=', issued.id).execute(),
  );
  const uses = [
    api.account,
    browser.api.account,
    () => browser.api.signIn({ ticket }),
    () => browser.api.signIn({ token: issued.token }),
  ];
  for (const use of uses) await expect(use()).rejects.toThrow(`The token expired at ${LONG_AGO}. Run "tp login"`);
  expect((await site.tp('token ls --user alice')).stdout).toMatch(
    /EXPIRES +LAST USED\n.*never.*\n.*ci .* expired .* ago +.* ago/,
  );
});

test('a use is noted, but not each one', async () => {
  const { id, token, last_used_at } = await site.api('alice').issueToken({});
  expect(last_used_at).toBeNull();
  await holding(token).account();
  const first = (await listed(id))?.last_used_at;
  expect(first).toEqual(expect.any(String));
  await holding(token).account();
  expect((await listed(id))?.last_used_at).toBe(first);
});

test.skipIf(inject('postgresDir'))('a read succeeds when its use cannot be written', async () => {
  const { id, token } = await site.api('alice').issueToken({});
  const run = (statement: string) => withDatabase(site, (db) => sql.raw(statement).execute(db));
  await run(
    "create trigger no_room before update on tokens begin select raise(abort, 'database or disk is full'); end",
  );
  expect((await holding(token).account()).name).toBe('alice');
  await run('drop trigger no_room');
  expect((await listed(id))?.last_used_at).toBeNull();
});

test('after a token is revoked, "tp login" uses the saved server, and starts none', async () => {
  const laptop = machine('laptop');
  const { id, token } = await site.api('alice').issueToken({});
  expect((await site.refusal(`login --token ${token}`, laptop)).message).toContain('tp login --server');
  expect((await site.refusal('status', machine('laptop', { TUNEPLANE_TOKEN: token }))).message).toContain(
    'TUNEPLANE_SERVER',
  );
  await site.json(`login --server ${site.address.url} --token ${token}`, laptop);
  await site.api().revokeToken(id);
  expect((await site.refusal('status', laptop)).message).toContain('Run "tp login"');
  expect((await site.refusal('login', laptop)).message).toContain('needs a token');
  expect(await site.json('login', { ...laptop, input: site.tokens.alice })).toMatchObject({ server: site.address.url });
  expect(existsSync(join(site.dir, 'laptop', 'state'))).toBe(false);
});

test('a server without the sign-in routes takes tokens, and "--embedded" leads back from it', async () => {
  const old = await scriptedService(({ path }) =>
    path === '/api/me'
      ? { body: { name: 'bob', role: 'operator' } }
      : { status: 404, body: { error: { code: 'not_found', message: 'There is no route.' } } },
  );
  expect((await site.refusal(`login --server ${old.url} --no-browser`)).message).toContain('needs a token');
  expect((await site.json(`login --server ${old.url} --token -`, { input: 'tpu_old' })).user).toBe('bob');
  const back = await site.json('login --embedded', { input: site.tokens.alice });
  expect(back).toEqual({ server: site.address.url, user: 'alice', role: 'operator' });
  await site.json('logout');
  expect((await site.json('status')).user).toBe('admin');
});
