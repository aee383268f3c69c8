// Signing in through a real OpenID Connect provider.
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, describe, expect, inject, onTestFinished, test } from 'vitest';
import { apiClient } from '../../../src/client/api-client.ts';
import { freePort } from '../../../src/isolation/listen.ts';
import { ensureGroup, groupsOf } from '../../../src/server/accounts/groups.ts';
import { launchChromium, newPage, shows } from '../../support/console/browser.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { lacks } from '../../support/machine/needs.ts';
import { TestProvider } from '../../support/sign-in/provider.ts';
import { Visitor } from '../../support/sign-in/visitor.ts';

const DAY_S = 86_400;
const ROLES = { admin: ['leads'], operator: ['staff', '/research/*'] };

const site = Deployment.forSuite();
const provider = new TestProvider();
const configure = (more: object = {}) => site.configure({ oidc: provider.settings(more) });
const visitor = () => new Visitor(site.address.url);
const holding = (token: string) => apiClient(() => ({ url: site.address.url, token }));
const groups = (user: string) => withDatabase(site, (db) => groupsOf(db, user));
const userNamed = async (name: string) => (await site.api().users()).find((user) => user.name === name);
const lastAudit = async () => (await site.api().audit({ limit: 1 }))[0];
const lifetimeOf = (token: { created_at: string; expires_at: string | null }) =>
  Math.round((Date.parse(token.expires_at ?? '') - Date.parse(token.created_at)) / 1000 / DAY_S);

/** The subject is `id-<name>`. */
function person(name: string, claimed?: unknown, more: object = {}): string {
  provider.people[`id-${name}`] = { preferred_username: name, groups: claimed, ...more };
  return `id-${name}`;
}

async function tokenFor(subject: string): Promise<string> {
  const { code, token } = await site.api().openTerminal('laptop');
  await visitor().signIn(subject, { code });
  return token;
}

/** Starts `tp login` on a machine of its own, and waits for its code. */
async function startLogin(home: string, flags: string[], env = {}) {
  const child = site.spawn(['login', '--json', ...flags], { env: { TUNEPLANE_HOME: home, ...env } });
  onTestFinished(() => void child.kill());
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const ended = Promise.all([text(child.stdout), once(child, 'close')]).then(([stdout, [exit]]) => ({
    exit,
    stderr,
    json: JSON.parse(stdout),
  }));
  const code = async () => {
    await expect.poll(() => stderr).toMatch(/the code \w{4}-\w{4}/);
    return /the code (\S+)/.exec(stderr)?.[1] ?? '';
  };
  return { child, code, ended };
}

beforeAll(async () => {
  await site.json('server start');
  await provider.start(site.address.url);
});
beforeEach(() => configure());
afterAll(() => provider.close());

test('four settings are enough, and a person stays the same user when their name changes', async () => {
  const browser = visitor();
  const subject = person('ada', ['nlp'], { preferred_username: 'Ada.Lovelace@example.com' });
  expect(await browser.signIn(subject, { return_to: '/runs?q=a#b' })).toEqual({
    user: 'ada.lovelace',
    return_to: '/runs?q=a#b',
    is_terminal: false,
    notes: [],
  });
  expect(await browser.api.account()).toMatchObject({ name: 'ada.lovelace', role: 'viewer' });
  expect(await groups('ada.lovelace')).toEqual(['nlp']);
  expect(await lastAudit()).toMatchObject({ actor: 'ada.lovelace', action: 'sign-in' });
  await expect(browser.api.issueToken({})).rejects.toThrow('The console may not do this');
  expect((await browser.api.tokens()).map(lifetimeOf)).toEqual([7]);
  await browser.api.signOut();
  expect(await site.api().tokens('ada.lovelace')).toEqual([]);

  await site.api().changeUser('ada.lovelace', { role: 'operator' });
  expect((await visitor().signIn(person('ada', ['nlp']))).user).toBe('ada.lovelace');
  expect((await userNamed('ada.lovelace'))?.role).toBe('operator');
});

test.each(['https://other.invalid/x', '//other.invalid', '/\\other.invalid', '/.//other.invalid', 'javascript:1'])(
  'a sign-in does not return to %s',
  async (return_to) => expect((await visitor().signIn(person('bea', []), { return_to })).return_to).toBe('/'),
);

test('an answer counts once, with its own state, in the browser that asked', async () => {
  const [browser, other] = [visitor(), visitor()];
  const subject = person('cy', []);
  const answer = await browser.answerFor(subject);
  const notBegun = 'was not begun in this browser';
  await expect(browser.api.finishSignIn(answer.replace('state=', 'state=x'))).rejects.toThrow(notBegun);
  expect(await lastAudit()).toMatchObject({ actor: '(unknown)', action: 'refusal', subject: 'sign-in' });
  const othersAnswer = new URLSearchParams(await other.answerFor(subject));
  const astray = await browser.answerFor(subject);
  for (const one of [other, browser]) await expect(one.api.finishSignIn(astray)).rejects.toThrow(notBegun);

  const before = new Map(browser.cookies);
  expect((await browser.api.finishSignIn(answer)).user).toBe('cy');
  for (const [name, value] of before) browser.cookies.set(name, value);
  await expect(browser.api.finishSignIn(answer)).rejects.toThrow(notBegun);
  othersAnswer.set('code', new URLSearchParams(answer).get('code') ?? '');
  await expect(other.api.finishSignIn(`?${othersAnswer}`)).rejects.toThrow(/invalid_grant.*used already/);
  await expect(other.api.account()).rejects.toMatchObject({ code: 'unauthenticated' });

  const late = await other.answerFor(subject);
  await withDatabase(site, (db) => db.updateTable('browser_sign_ins').set({ expires_at: '2000' }).execute());
  await expect(other.api.finishSignIn(late)).rejects.toThrow('over ten minutes');
  await expect(visitor().signIn('')).rejects.toThrow('did not sign you in (access_denied)');
});

test('a name that is taken gives nothing, until an administrator links it', async () => {
  await site.addUsers('dana');
  await withDatabase(site, (db) => ensureGroup(db, 'vision'));
  for (const name of ['dana', 'admin', 'vision', 'everyone'])
    await expect(visitor().signIn(person(name, []))).rejects.toThrow(`The name ${name} is taken`);
  await expect(visitor().signIn('id-dana')).rejects.toThrow('"tp admin identity link dana id-dana"');
  await expect(visitor().signIn(person('none', [], { preferred_username: '研究' }))).rejects.toThrow(
    'no valid user name',
  );

  expect((await site.tp('admin identity link dana id-dana')).stderr).toContain('1 token with no expiry');
  await expect(site.api().linkIdentity('admin', 'id-dana')).rejects.toMatchObject({ code: 'already_exists' });
  await expect(site.api().linkIdentity('vision', 'id-vision')).rejects.toMatchObject({ code: 'not_found' });
  const token = await tokenFor(person('dana', ['nlp']));
  expect(await holding(token).account()).toMatchObject({ name: 'dana', role: 'operator' });
  expect(await site.json('admin identity ls')).toContainEqual(
    expect.objectContaining({ user: 'dana', subject: 'id-dana' }),
  );

  await site.json('admin identity unlink dana');
  await expect(holding(token).account()).rejects.toMatchObject({ code: 'unauthenticated' });
  expect([await groups('dana'), (await site.api('dana').account()).name]).toEqual([[], 'dana']);
});

test('roles and groups follow the claims, and what an administrator added stays', async () => {
  configure({ roles: ROLES, default_role: 'none' });
  await expect(visitor().signIn(person('eve', ['sales']))).rejects.toThrow('None of your groups');
  expect(await userNamed('eve')).toBeUndefined();
  const token = await tokenFor(person('eve', ['/leads', '/research/Génération']));
  const standing = async () => [(await userNamed('eve'))?.role, await groups('eve')];
  expect(await standing()).toEqual(['admin', ['leads', 'research-generation']]);

  await withDatabase(site, async (db) => {
    await ensureGroup(db, 'by-hand');
    await db.insertInto('group_members').values({ group_name: 'by-hand', member: 'eve', added_by: 'admin' }).execute();
  });
  await visitor().signIn(person('eve', 'staff'));
  expect(await standing()).toEqual(['operator', ['by-hand', 'staff']]);

  const many = Array.from({ length: 201 }, (_, at) => `team-${at}`);
  await expect(visitor().signIn(person('eve', ['leads', ...many]))).rejects.toThrow('202 groups');
  await expect(visitor().signIn(person('eve', undefined, { hasgroups: true }))).rejects.toThrow('too many groups');
  await expect(visitor().signIn(person('eve', [{ id: 1 }]))).rejects.toThrow('not a list of names');
  expect(await standing()).toEqual(['operator', ['by-hand', 'staff']]);

  const derived = await holding(token).issueToken({});
  await expect(visitor().signIn(person('eve'))).rejects.toThrow(/None of your groups.*sent no "groups" claim/);
  expect(await lastAudit()).toMatchObject({ actor: 'eve', action: 'refusal' });
  expect(await standing()).toEqual(['viewer', ['by-hand']]);
  for (const one of [token, derived.token]) await expect(holding(one).account()).rejects.toThrow('not valid here');
});

test("a claim gives no group that is an administrator's or another claim's, unless it is mapped", async () => {
  await withDatabase(site, (db) => ensureGroup(db, 'secret'));
  const { notes } = await visitor().signIn(person('fay', ['secret', '/a/b', 'a-b', 'admin', 'everyone', '研究']));
  expect(notes.map((note) => /"(.*)" was left out, because (.*?)\./.exec(note)?.slice(1))).toEqual([
    ['secret', 'an administrator set up the group secret'],
    ['admin', 'admin is a user'],
    ['everyone', 'the name everyone is reserved'],
    ['a/b', "a-b stands for another of the provider's groups"],
    ['研究', 'no valid name can be made of it'],
  ]);
  expect((await lastAudit())?.detail).toContain(notes[0]);
  expect(await groups('fay')).toEqual(['a-b']);
  await visitor().signIn(person('gus', ['A B']));
  expect(await groups('gus')).toEqual([]);

  await visitor().signIn(person('gus', ['ml-core']));
  configure({ groups: ['ml-*'], group_names: { '/Top Secret': 'secret', Core: 'ml-core' } });
  await visitor().signIn(person('fay', ['/Top Secret', 'ml-rl', 'ml-core', 'a-b']));
  expect(await groups('fay')).toEqual(['ml-rl', 'secret']);
  expect((await visitor().signIn(person('fay'))).notes).toEqual([expect.stringContaining('sent no "groups" claim')]);
  expect(await groups('fay')).toEqual([]);
});

test('with email_domains, a new user needs a verified email there', async () => {
  configure({ email_domains: ['Example.com'] });
  const signIn = (email: string, email_verified: boolean) =>
    visitor().signIn(person('kim', [], { email, email_verified }));
  for (const [email, isVerified] of [
    ['kim@example.com', false],
    ['kim@example.com@example.org', true],
    ['kim@notexample.com', true],
  ] as const)
    await expect(signIn(email, isVerified)).rejects.toThrow('no verified email');
  expect((await lastAudit())?.detail).toContain('the verified email kim@notexample.com');
  expect((await signIn('kim@example.COM', true)).user).toBe('kim');
});

test('the last administrator is not demoted', async () => {
  configure({ roles: ROLES });
  await site.api().linkIdentity('admin', 'id-root');
  expect((await visitor().signIn(person('root', ['staff']))).notes).toEqual([expect.stringContaining('the last one')]);
  expect((await site.api().account()).role).toBe('admin');
});

test('a disabled user stays out, and a sign-in that was not collected ends with their tokens', async () => {
  const uncollected = await tokenFor(person('hal', []));
  await site.api().changeUser('hal', { disabled: true });
  const { code, token } = await site.api().openTerminal('');
  await expect(visitor().signIn('id-hal', { code })).rejects.toThrow('hal is disabled');
  expect(await site.api().terminalOutcome(token)).toMatchObject({ state: 'refused' });
  await site.api().changeUser('hal', { disabled: false });
  for (const one of [uncollected, token]) await expect(holding(one).account()).rejects.toThrow('not valid here');
});

test("a sign-in's token issues none that outlasts it, unless the settings allow that", async () => {
  configure({ token_lifetime: '2d' });
  const api = holding(await tokenFor(person('ida', [])));
  const [own] = await api.tokens();
  expect(own && lifetimeOf(own)).toBe(2);
  expect((await api.issueToken({})).expires_at).toBe(own?.expires_at);
  await expect(api.issueToken({ expires_in: 3 * DAY_S })).rejects.toThrow('oidc.max_token_lifetime');

  configure({ max_token_lifetime: '30d' });
  await expect(api.issueToken({ expires_in: 31 * DAY_S })).rejects.toMatchObject({ code: 'forbidden' });
  const longer = await api.issueToken({ expires_in: 20 * DAY_S });
  expect(lifetimeOf(longer)).toBe(20);
  expect((await holding(longer.token).issueToken({})).expires_at).toBe(longer.expires_at);
});

test('a provider that is down or set up wrongly is named, and stops nothing else', async () => {
  const subject = person('jo', []);
  for (const client_auth of ['basic', 'post']) {
    configure({ client_auth });
    expect((await visitor().signIn(subject)).user).toBe('jo');
    configure({ client_auth, client_secret: 'wrong' });
    await expect(visitor().signIn(subject)).rejects.toThrow(/invalid_client.*client_secret/);
  }
  site.configure({
    oidc: provider.settings({ client_secret: undefined }),
    oidc_client_secret: provider.settings().client_secret,
  });
  expect((await visitor().signIn(subject)).user).toBe('jo');
  configure({ issuer: `${provider.issuer}/realms/none` });
  await expect(visitor().signIn(subject)).rejects.toThrow(/HTTP 404.*oidc.issuer/);
  configure({ issuer: 'http://login.invalid' });
  await expect(visitor().signIn(subject)).rejects.toThrow('must start with https://');

  configure({ issuer: `http://127.0.0.1:${await freePort()}` });
  await site.json('server stop');
  expect((await site.json('status')).user).toBe('admin');
  await expect(site.api().openTerminal('')).rejects.toThrow(/ECONNREFUSED.*Tokens still work/);
  expect(await site.api().doctor()).toContainEqual(expect.objectContaining({ name: 'sign-in', status: 'problem' }));
});

test('"tp login" signs in with a code, and again at the saved server once that has expired', async () => {
  const home = join(site.dir, 'laptop');
  const [opener, opened] = [join(site.dir, 'browser'), join(site.dir, 'opened')];
  writeFileSync(opener, `#!/bin/sh\necho "$1" >> "${opened}"\n`, { mode: 0o755 });
  const laptop = { env: { TUNEPLANE_HOME: home } };
  const first = await startLogin(home, ['--server', site.address.url, '--no-browser'], { BROWSER: opener });
  const code = await first.code();
  await expect(visitor().signIn(person('kim'), { code: 'BBBB-BBBA' })).rejects.toThrow('No terminal is waiting');
  const browser = visitor();
  expect(await browser.signIn('id-kim', { code: code.toLowerCase() })).toMatchObject({ is_terminal: true });
  await expect(browser.api.account()).rejects.toMatchObject({ code: 'unauthenticated' });
  await expect(visitor().signIn(person('lee'), { code })).rejects.toThrow('No terminal is waiting');
  expect(await first.ended).toMatchObject({
    exit: 0,
    json: { user: 'kim' },
    stderr: expect.stringContaining('sent no "groups"'),
  });
  expect((await site.json('status', laptop)).user).toBe('kim');

  await withDatabase(site, (db) =>
    db.updateTable('tokens').set({ expires_at: '2000' }).where('owner', '=', 'kim').execute(),
  );
  expect((await site.refusal('status', laptop)).message).toMatch(/expired.*Run "tp login" to sign in again/);
  const second = await startLogin(home, [], { BROWSER: opener });
  second.child.stdin.end();
  await visitor().signIn('id-kim', { code: await second.code() });
  expect((await second.ended).json).toEqual({ server: site.address.url, user: 'kim', role: 'viewer' });
  await expect
    .poll(() => existsSync(opened) && readFileSync(opened, 'utf8'))
    .toBe(`${site.address.url}/sign-in/terminal\n`);
  expect(await site.api().tokens('kim')).toHaveLength(1);

  const third = await startLogin(home, ['--device-flow']);
  await third.code();
  await withDatabase(site, (db) => db.updateTable('terminal_sign_ins').set({ expires_at: '2000' }).execute());
  expect(await third.ended).toMatchObject({
    exit: 2,
    json: { error: { message: expect.stringContaining('in time') } },
  });
  expect((await site.json('login', { ...laptop, input: site.tokenOf() })).user).toBe('admin');
});

test.runIf(inject('postgresDir'))('another replica finishes a sign-in', async () => {
  const { TUNEPLANE_DATABASE_URL } = site.env;
  const replica = Deployment.forTest({ oidc: provider.settings() }, { TUNEPLANE_DATABASE_URL });
  await replica.json('server start');
  const { code, token } = await site.api().openTerminal('');
  const browser = visitor();
  const answer = await browser.answerFor(person('max', []), { code });
  browser.server = replica.address.url;
  // Behind one address, the cookie has one name.
  const [from, to] = [site, replica].map(({ address }) => new URL(address.url).port);
  for (const [name, value] of [...browser.cookies]) browser.cookies.set(name.replace(`-${from}-`, `-${to}-`), value);
  await browser.api.finishSignIn(answer);
  expect((await holding(token).account()).name).toBe('max');
});

describe.skipIf(await lacks('chromium'))('in Chromium', () => {
  test('the button leads back to the page that was asked for, refusals are shown, and a code is confirmed', async () => {
    configure({ display_name: 'Example' });
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await newPage(browser, /status of 40[134]/);
    const logIn = async (subject: string) => {
      await page.getByRole('button', { name: 'Sign in with Example' }).click();
      await page.getByLabel('Subject').fill(subject);
      await page.getByRole('button', { name: 'Log in' }).click();
    };
    const asked = `${site.address.url}/environments?search=sums`;
    await page.goto(asked);
    await logIn('');
    await shows(page.getByRole('alert'), 'Example did not sign you in');
    await page.getByRole('link', { name: 'Try again' }).click();
    await logIn(person('nia', []));
    await shows(page.locator('.account'), 'nia');
    expect(page.url()).toBe(asked);
    const ours = (await page.context().cookies()).filter(({ name }) => name.startsWith('trainplane'));
    expect(ours).toMatchObject([{ httpOnly: true, sameSite: 'Strict', path: '/api' }]);

    person('nia', ['everyone']);
    const { code, token } = await site.api().openTerminal('laptop');
    await page.goto(`${site.address.url}/sign-in/terminal`);
    await page.getByLabel('Code').fill('wrong');
    await page.getByRole('button', { name: 'Confirm' }).click();
    await shows(page.getByRole('alert'), 'No terminal is waiting');
    expect((await site.api().terminalOutcome(token)).state).toBe('waiting');
    await page.getByLabel('Code').fill(code);
    await page.getByRole('button', { name: 'Confirm' }).click();
    await page.getByRole('heading', { name: 'Your terminal is signed in as nia' }).waitFor();
    await shows(page.getByRole('status'), '"everyone" was left out');
    expect((await holding(token).account()).name).toBe('nia');
  });
});
