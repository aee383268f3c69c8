// A server with a small heap meets what is past each limit. Should it take any of that in whole, it dies.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeAll, expect, test } from 'vitest';
import * as limits from '../../../src/contract/limits.ts';
import { digestOf } from '../../../src/files/digest.ts';
import { BAD_ARCHIVES, gzippedRun, tarOf } from '../../support/archives.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { environmentFiles, type Files } from '../../support/files.ts';
import { peakMibOf, withHeapOf } from '../../support/machine/memory.ts';

const { MIB } = limits;
const site = Deployment.forSuite({}, withHeapOf(160));
const tokens = { job: '', runner: '' };
let pid = 0;

beforeAll(async () => {
  await site.pushEnvironment();
  const experiment = site.experiment(`echo $TUNEPLANE_JOB_TOKEN > "$TUNEPLANE_OUT_DIR/token"; ${FOREVER}`);
  const { run_id, out_dir } = await site.json(`submit ${experiment} --output-dataset made`);
  await site.untilLogged(run_id, 'ready');
  tokens.job = readFileSync(join(out_dir, 'token'), 'utf8').trim();
  tokens.runner = JSON.parse(readFileSync(join(site.home.runs, run_id, 'order.json'), 'utf8')).token;
  pid = site.address.pid;
});

afterEach(() => {
  expect(site.address.pid).toBe(pid);
  expect(peakMibOf(pid)).toBeLessThan(400);
});

async function post(path: string, body: string | Buffer, token = site.tokenOf()) {
  const type = typeof body === 'string' ? 'application/json' : 'application/gzip';
  const headers = { 'content-type': type, authorization: `Bearer ${token}`, origin: site.address.url };
  const reply = await fetch(site.address.url + path, { method: 'POST', headers, body: body as BodyInit });
  const { error, ...rest } = JSON.parse(await reply.text());
  return { status: reply.status, retryAfter: reply.headers.get('retry-after'), ...error, ...rest };
}

const leftovers = () =>
  readdirSync(site.home.home, { recursive: true, encoding: 'utf8' }).filter((path) =>
    /incoming\/.*trainplane-/.test(path),
  );

test.each([
  ['too long', '/api/runs', `"${'x'.repeat(4 * MIB)}"`, 'over the limit of 4 MiB'],
  ['too long to sign in', '/api/session', `"${'x'.repeat(5000)}"`, 'over the limit of 4 KiB'],
  ['too deep', '/api/runs', '['.repeat(4 * MIB), 'nested over 512 levels'],
  ['of too many values', '/api/runs', `{"secrets":[${'"",'.repeat(MIB)}""]}`, 'over 100,000 values'],
  ['of too many objects', '/api/rubrics/score', `[${'{},'.repeat(8 * MIB)}{}]`, 'over 2,000,000 lists and objects'],
])('a request that is %s is refused', async (_, path, body, message) => {
  expect(await post(path, body)).toMatchObject({
    status: 413,
    code: 'too_large',
    message: expect.stringContaining(message),
  });
});

test('a sender that is far past the limit, and still writing, hears why', async () => {
  for (let attempt = 0; attempt < 3; attempt++)
    expect((await post('/api/runs', 'x'.repeat(50 * MIB))).status).toBe(413);
});

test('a batch with millions of mistakes is refused for its first', async () => {
  const body = `{"sender":"a","start":0,"end":1,"lines":[${'0,'.repeat(2 * MIB)}0]}`;
  expect(await post('/api/ingest/reports', body, tokens.job)).toMatchObject({
    status: 400,
    message: expect.stringMatching(/^lines\.0: .*$/),
  });
});

test('every route that takes an archive refuses each bad one, and keeps nothing', async () => {
  const outside = join(site.folder({ outside: 'kept' }), 'outside');
  const digest = `digest=${digestOf('')}`;
  const routes = [
    '/api/packages',
    ...['environment', 'dataset', 'plugin', 'rubric'].map((kind) => `/api/registry/${kind}?name=a&version=1&${digest}`),
    `/api/volumes/a?${digest}`,
    `/api/filter?ref=sums&${digest}`,
    `/api/runner/dataset?${digest}`,
  ];
  for (const [flaw, { make, message }] of Object.entries(BAD_ARCHIVES)) {
    const archive = make(outside);
    for (const route of routes) {
      const reply = await post(route, archive, route.includes('/runner/') ? tokens.runner : undefined);
      expect(reply.message, `${flaw} at ${route}`).toMatch(message);
    }
  }
  expect(leftovers()).toEqual([]);
  expect(readFileSync(outside, 'utf8')).toBe('kept');
  expect([await site.api().artifacts('dataset'), await site.api().volumes()]).toEqual([[], []]);
});

test('an archive of too many entries is refused', async () => {
  const thousand = gzipSync(tarOf(Array(1000).fill({ path: '.', type: 'Directory' })).subarray(0, -1024), { level: 1 });
  const archive = Buffer.concat(Array(limits.MAX_ARCHIVE_ENTRIES / 1000 + 1).fill(thousand));
  expect(await post('/api/packages', archive)).toMatchObject({
    status: 413,
    message: expect.stringContaining('more than 200,000 files'),
  });
});

/** Packed here, since `tp` would refuse these itself. */
function pushFiles(files: Files) {
  const entries = Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1));
  const digest = digestOf(JSON.stringify(entries.map(([path, content]) => [path, digestOf(content)])));
  const archive = tarOf(entries.map(([path, content]) => ({ path, content: Buffer.from(content) })));
  return post(`/api/registry/environment?digest=${digest}`, archive);
}

const withTasks = (train: string, content: string | Buffer) =>
  environmentFiles({ name: 'large', tasks: { train } }, { [train]: content });
const gzipped = (start: string, filler: string, mebibytes = 500) =>
  Buffer.concat([gzipSync(start), gzippedRun(filler, mebibytes)]);

test.each([
  [
    'a manifest that is too long',
    () => ({ 'environment.yaml': '#'.repeat(5 * MIB) }),
    'environment.yaml: this file is over 4 MiB',
  ],
  ['a manifest of brackets', () => ({ 'environment.yaml': '['.repeat(4 * MIB) }), 'nested over 100 levels'],
  ['a manifest of values', () => ({ 'environment.yaml': `[${'a,'.repeat(MIB)}]` }), 'over 50,000 keys and values'],
  [
    'an endless row',
    () => withTasks('a.jsonl.gz', gzipped('{"prompt":"', 'x')),
    'a.jsonl.gz:1: this row has over 16,777,216',
  ],
  ['an endless cell', () => withTasks('a.csv.gz', gzipped('prompt\n"', 'x')), 'this row has over 16,777,216'],
  [
    'a deep row',
    () => withTasks('a.jsonl', `{"prompt":"a"}\n{"b":${'['.repeat(8 * MIB)}`),
    'a.jsonl:2: this row is nested over 512',
  ],
  [
    'endless blanks',
    () => withTasks('a.jsonl.gz', gzipped('', `${' '.repeat(MIB - 1)}\n`, 70)),
    'a.jsonl.gz unpacks to over 500 times',
  ],
])('an environment with %s is refused', async (_, files, message) => {
  expect((await pushFiles(files())).message).toContain(message);
  expect(leftovers()).toEqual([]);
});

test('guessing is throttled, while users, jobs and the console on the same address go on', async () => {
  const guesses = [];
  for (let guess = 0; guess < limits.MAX_FAILED_LOGINS; guess++)
    guesses.push(
      await (guess % 2 ? post('/api/tickets', '', `tpu_${guess}`) : post('/api/session', `{"token":"${guess}"}`)),
    );
  expect(new Set(guesses.map(({ status }) => status))).toEqual(new Set([401]));
  const throttled = { status: 429, code: 'unauthenticated', retryAfter: expect.stringMatching(/^\d+$/) };
  expect(await post('/api/tickets', '', 'tpu_more')).toMatchObject(throttled);
  expect(await post('/api/session', '{"ticket":"more"}')).toMatchObject(throttled);
  expect(await post('/api/ingest/reports', '', 'tpj_more')).toMatchObject(throttled);

  const { ticket } = await post('/api/tickets', '');
  expect((await post('/api/session', JSON.stringify({ ticket }))).status).toBe(200);
  expect((await post('/api/session', JSON.stringify({ token: site.tokenOf() }))).status).toBe(200);
  const batch = JSON.stringify({ sender: 'a', start: 0, end: 1, lines: [] });
  expect((await post('/api/ingest/reports', batch, tokens.job)).status).toBe(200);
  expect(readFileSync(site.home.log, 'utf8').match(/wrong tokens came from/g)).toHaveLength(1);
});

test("a token's oldest console session makes room for its newest", async () => {
  const tickets = [];
  for (let made = 0; made < limits.MAX_CONSOLE_SESSIONS + 20; made++)
    tickets.push((await post('/api/tickets', '')).ticket);
  expect((await post('/api/session', JSON.stringify({ ticket: tickets[0] }))).code).toBe('unauthenticated');
  expect((await post('/api/session', JSON.stringify({ ticket: tickets[40] }))).status).toBe(200);
});
