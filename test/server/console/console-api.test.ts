// The routes and guards that the console rests on, without a browser.
import { once } from 'node:events';
import { get } from 'node:http';
import { beforeAll, expect, test } from 'vitest';
import { expectLongRunToBeBrowsable } from '../../support/console/browsing.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { fixture, jsonl } from '../../support/files.ts';

const site = Deployment.forSuite({ public_url: 'https://trainplane.example' });

beforeAll(async () => {
  await site.addUsers('bob');
  await site.pushEnvironment();
  await site.json('env share sums bob --grant train+eval');
});

function send(method: string, path: string, headers: Record<string, string>, body?: unknown) {
  const json = body === undefined ? {} : { 'content-type': 'application/json' };
  return fetch(site.address.url + path, { method, headers: { ...json, ...headers }, body: JSON.stringify(body) });
}

const signIn = (proof: object) => send('POST', '/api/session', { origin: site.address.url }, proof);
const cookieOf = (reply: Response) => ({ cookie: reply.headers.get('set-cookie')?.split(';')[0] ?? '' });

test('a long run is read in bounded pieces, with its spikes and its NaN', () => expectLongRunToBeBrowsable(site));

test('rewards are charted by step with faults apart, and episodes and runs are paged', async () => {
  await site.pushEnvironment(
    { name: 'flaky', verifier: { kind: 'plugin', entry: 'plugin/verify.mjs:verify' } },
    { 'plugin/verify.mjs': 'export const verify = (task, { text }) => Number(text);' },
  );
  const script = `import { EnvironmentClient } from 'tuneplane';
    const environment = await EnvironmentClient.connect();
    for (const [train_step, reply] of [[1, '0'], [1, '1'], [2, '1'], [2, 'broken'], [3, 'broken']]) {
      await environment.reset({ index: 0, train_step });
      await environment.reply(reply).catch(() => {});
    }
    environment.close();`;
  const older = await site.start(`submit ${site.experiment('true')}`);
  const { run_id: id, url } = await site.json(
    `submit ${site.experiment('node a.mjs', { 'a.mjs': script })} --environment flaky --wait`,
  );
  const api = site.api();
  expect(url).toBe(`${site.address.url}/runs/${id}`);
  expect(await api.buckets(id, { kind: 'reward', name: 'step', points: 10 })).toMatchObject([
    { from: 1, mean: 0.5, count: 2, gaps: 0 },
    { from: 2, mean: 1, count: 1, gaps: 1 },
    { from: 3, mean: null, count: 0, gaps: 1 },
  ]);
  expect(await api.runs({ limit: 1, sparklines: true })).toMatchObject([{ run_id: id, sparkline: [0.5, 1, null] }]);
  expect(await api.runs({ limit: 1, before: id })).toMatchObject([{ run_id: older }]);
  const episodes = await api.episodes(id, { min_step: 1, max_step: 2, newest_first: true, before: 4 });
  expect(episodes.map(({ seq }) => seq)).toEqual([3, 2, 1]);
});

test("an evaluation's log and rewards are closed to those who may see the run but not evaluate", async () => {
  await site.addUsers('carol');
  const experiment = site.experiment('node play.mjs 1 2', { 'play.mjs': fixture('jobs/play.mjs') });
  const { run_id: id } = await site.run(`eval ${experiment} --environment sums`);
  await site.api().share({ kind: 'run', ref: id, add: ['carol'], remove: [] });
  const carol = site.api('carol');
  const forbidden = { code: 'forbidden' };
  await expect(carol.logWindow(id, {})).rejects.toMatchObject(forbidden);
  await expect(carol.searchLog(id, { text: '888', after: 0 })).rejects.toMatchObject(forbidden);
  await expect(carol.buckets(id, { kind: 'reward', name: 'episode', points: 9 })).rejects.toMatchObject(forbidden);
});

test('only the owner lists eval tasks or sees an answer', async () => {
  const page = { ref: 'admin/sums', offset: 1, limit: 1 };
  expect(await site.api().tasks({ ...page, split: 'eval' })).toMatchObject({
    total: 2,
    tasks: [{ index: 1, prompt: 'What is 999 + 7000?', columns: { answer: 7999 } }],
  });
  expect(await site.api('bob').tasks({ ...page, split: 'train' })).toEqual({
    total: 3,
    tasks: [{ index: 1, id: expect.any(String), prompt: 'What is 222 + 7000?' }],
  });
  await expect(site.api('bob').tasks({ ...page, split: 'eval' })).rejects.toMatchObject({ code: 'forbidden' });
});

test('tasks are paged from anywhere in a large split', async () => {
  const rows = Array.from({ length: 5000 }, (_, index) => ({ prompt: `Say\u2028${index}.`, answer: index }));
  await site.pushEnvironment({ name: 'many' }, { 'train.jsonl': jsonl(rows) });
  for (const offset of [0, 4998]) {
    const { tasks } = await site.api().tasks({ ref: 'many', split: 'train', offset, limit: 2 });
    expect(tasks.map(({ prompt }) => prompt)).toEqual(rows.slice(offset, offset + 2).map(({ prompt }) => prompt));
  }
});

test('the link of "tp console" signs in once, with a cookie that scripts and other sites cannot use', async () => {
  const [, ticket = ''] = (await site.json('console')).url.split('#ticket=');
  const reply = await signIn({ ticket });
  expect(reply.headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Strict/);
  expect(await (await send('GET', '/api/me', cookieOf(reply))).json()).toMatchObject({ name: 'admin' });
  expect((await signIn({ ticket })).status).toBe(401);

  await send('DELETE', '/api/session', { ...cookieOf(reply), origin: site.address.url });
  expect((await send('GET', '/api/me', cookieOf(reply))).status).toBe(401);
});

test("a cookie writes only from the console's origin, and only what the console offers", async () => {
  const cookie = cookieOf(await signIn({ token: site.tokenOf() }));
  const own = { ...cookie, origin: site.address.url };
  const share = (headers: Record<string, string>) =>
    send('POST', '/api/shares', headers, { kind: 'environment', ref: 'sums' });
  expect((await share(own)).status).toBe(200);
  expect((await share(cookie)).status).toBe(403);
  expect((await share({ ...cookie, origin: 'http://127.0.0.1:6006' })).status).toBe(403);
  expect((await share({ ...own, 'sec-fetch-site': 'same-site' })).status).toBe(403);
  for (const path of ['/api/tokens', '/api/tickets']) expect((await send('POST', path, own, {})).status).toBe(403);
});

test('revoking a token signs out the browsers that it signed in', async () => {
  const { id, token } = await site.api('bob').issueToken({});
  const cookie = cookieOf(await signIn({ token }));
  expect((await send('GET', '/api/me', cookie)).status).toBe(200);
  await site.api('bob').revokeToken(id);
  expect((await send('GET', '/api/me', cookie)).status).toBe(401);
  expect((await signIn({ token })).status).toBe(401);
});

test('on loopback the server answers only to its own names', async () => {
  const statusFor = async (host: string) => {
    const [reply] = await once(get(`${site.address.url}/api/health`, { headers: { host } }), 'response');
    return reply.resume().statusCode;
  };
  const hosts = ['localhost:9000', '[::1]:9000', 'trainplane.example', 'other.example', 'localhost.other.example'];
  expect(await Promise.all(hosts.map(statusFor))).toEqual([200, 200, 200, 403, 403]);
});

test('every page has a content security policy, and an unknown API route is still an error', async () => {
  const page = await send('GET', '/runs/any', {});
  expect(page.headers.get('content-type')).toContain('text/html');
  expect(page.headers.get('content-security-policy')).toContain("default-src 'none'; script-src 'self';");
  for (const path of ['/api/nothing', '/assets/nothing.js'])
    expect(await (await send('GET', path, {})).json()).toMatchObject({ error: { code: 'not_found' } });
});
