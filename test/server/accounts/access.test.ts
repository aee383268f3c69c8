// Every route, tried by everyone. The things asked for are alice's and private.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import { digestOfFiles } from '../../../src/files/digest.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { fixture } from '../../support/files.ts';

const CALLERS = ['owner', 'other user', 'viewer', 'admin', 'job token', 'runner', 'nobody'] as const;

/** A status for each caller, in that order. */
const OPEN = [200, 200, 200, 200, 200, 200, 200];
const ANY_USER = [200, 200, 200, 200, 401, 401, 401];
const OPERATORS = [200, 200, 403, 200, 401, 401, 401];
const ADMINS = [403, 403, 403, 200, 401, 401, 401];
const OWNER_READS = [200, 404, 404, 404, 401, 401, 401];
const OWNER_WRITES = [200, 404, 403, 404, 401, 401, 401];
const RUN_READERS = [200, 404, 404, 200, 401, 401, 401];
const RUN_WRITERS = [200, 404, 403, 200, 401, 401, 401];
const RUNNER = [401, 401, 401, 401, 401, 200, 401];
/** None of these callers has one. judge.test.ts calls with it. */
const JUDGE_TOKEN_ONLY = [401, 401, 401, 401, 401, 401, 401];
/** None of these callers is that. console-api.test.ts calls as it. */
const CONSOLE_PAGE_ONLY = [403, 403, 403, 403, 403, 403, 403];

interface Row {
  expected: number[];
  /** The path with its parameters, if it has any. Words in capitals are filled in from `names`. */
  path?: string;
  body?: () => unknown;
  /** What a list holds for those who may not see alice's things. */
  hidesOthers?: boolean;
}

const site = Deployment.forSuite();
const names: Record<string, string> = {};
const tokens: Record<string, string | undefined> = {};
const bodies: Record<string, unknown> = {};
const batch = () => ({ sender: 'test', start: 0, end: 1, lines: [] });
const sample = () => ({ rubric: 'alice/kind@1', task: { prompt: 'Hi' }, rollout: { text: 'Hello' } });
const archive = () => bodies.archive;
const submission = () => bodies.submission;
const grid = [{ key: 'seed', values: ['1'] }];
const sweep = () => ({ submission: bodies.submission, grid });

// Rows that use something up come last, and each is tried by those who must be refused first.
const ROWS: Record<string, Row> = {
  'GET /api/health': { expected: OPEN },
  'GET /api/openapi.json': { expected: OPEN },
  'GET /api/ready': { expected: OPEN },
  'GET /metrics': { expected: ANY_USER },
  'POST /api/doctor': { expected: ADMINS, body: () => ({}) },
  'GET /api/me': { expected: ANY_USER },
  'POST /api/tickets': { expected: ANY_USER },
  'POST /api/session': { expected: CONSOLE_PAGE_ONLY, body: () => ({ token: tokens.owner }) },
  'DELETE /api/session': { expected: CONSOLE_PAGE_ONLY },
  'GET /api/sign-in': { expected: OPEN },
  'POST /api/sign-in/begin': { expected: CONSOLE_PAGE_ONLY, body: () => ({}) },
  'POST /api/sign-in/finish': { expected: CONSOLE_PAGE_ONLY, body: () => ({ query: '' }) },
  // With no provider here, a caller who is let in is told so (422), or that the user is not linked (404).
  'POST /api/sign-in/terminals': { expected: OPEN.map(() => 422), body: () => ({}) },
  'POST /api/sign-in/terminals/outcome': { expected: OPEN, body: () => ({ token: 'unknown' }) },
  'GET /api/identities': { expected: ADMINS },
  'PUT /api/identities/{name}': {
    expected: ADMINS.map((status) => (status === 200 ? 422 : status)),
    path: '/api/identities/alice',
    body: () => ({ subject: 'a' }),
  },
  'DELETE /api/identities/{name}': {
    expected: ADMINS.map((status) => (status === 200 ? 404 : status)),
    path: '/api/identities/alice',
  },
  'GET /api/profiles': { expected: ANY_USER },
  'GET /api/runtimes': { expected: ANY_USER },
  'GET /api/executors': { expected: ADMINS },
  'GET /api/users': { expected: ADMINS },
  'POST /api/users': { expected: ADMINS, body: () => ({ name: 'newcomer' }) },
  'PATCH /api/users/{name}': { expected: ADMINS, path: '/api/users/alice', body: () => ({ quota: { gpus: 99 } }) },
  'GET /api/audit': { expected: ADMINS },
  'GET /api/quotas': { expected: ANY_USER },
  'GET /api/usage': { expected: ADMINS, path: '/api/usage?since=2020-01-01T00:00:00Z' },
  'GET /api/maintenance': { expected: ADMINS },
  'POST /api/maintenance/drain': { expected: ADMINS, body: () => ({}) },
  'POST /api/maintenance/resume': { expected: ADMINS },
  'POST /api/runs/cancel-all': {
    expected: [200, 403, 403, 200, 401, 401, 401],
    body: () => ({ user: 'alice', dry_run: true }),
  },
  'GET /api/tokens': { expected: [200, 403, 403, 200, 401, 401, 401], path: '/api/tokens?user=alice' },
  'POST /api/tokens': { expected: [200, 403, 403, 200, 401, 401, 401], body: () => ({ user: 'alice' }) },
  'GET /api/secrets': { expected: ANY_USER, hidesOthers: true },
  'DELETE /api/secrets/{name}': { expected: OWNER_READS, path: '/api/secrets/KEY' },
  'PUT /api/secrets/{name}': { expected: OPERATORS, path: '/api/secrets/KEY', body: () => ({ value: 'long enough' }) },
  'GET /api/registry/{kind}': { expected: ANY_USER, path: '/api/registry/environment', hidesOthers: true },
  'GET /api/registry/{kind}/resolve': {
    expected: OWNER_READS,
    path: '/api/registry/environment/resolve?ref=alice/sums',
  },
  'POST /api/registry/{kind}': {
    expected: OPERATORS,
    path: '/api/registry/dataset?name=d&version=v1&digest=FILES',
    body: archive,
  },
  'GET /api/tasks': { expected: OWNER_READS, path: '/api/tasks?ref=alice/sums' },
  'GET /api/volumes': { expected: ANY_USER, hidesOthers: true },
  'POST /api/volumes/{name}': { expected: OPERATORS, path: '/api/volumes/v?digest=FILES', body: archive },
  'GET /api/storage': { expected: ADMINS },
  'GET /api/storage/owner': { expected: [200, 403, 403, 200, 401, 401, 401], path: '/api/storage/owner?owner=alice' },
  'POST /api/removals': {
    expected: RUN_WRITERS,
    body: () => ({ kind: 'environment', ref: 'alice/sums', dry_run: true }),
  },
  'DELETE /api/volume-files': { expected: RUN_WRITERS, path: '/api/volume-files?ref=alice/notes' },
  'POST /api/run-deletions/previews': { expected: RUN_WRITERS, body: () => ({ run: names.ENDED }) },
  // A run that the caller may not see is skipped, as one that does not exist is.
  'POST /api/run-deletions': { expected: OPERATORS, body: () => ({ run_ids: [names.LIVE] }) },
  'POST /api/shares': {
    expected: OWNER_WRITES,
    body: () => ({ kind: 'environment', ref: 'alice/sums', add: ['alice'] }),
  },
  'GET /api/runs': { expected: ANY_USER, hidesOthers: true },
  'POST /api/packages': { expected: OPERATORS, body: archive },
  'POST /api/previews': { expected: OWNER_WRITES, body: submission },
  'POST /api/runs': { expected: OWNER_WRITES, body: submission },
  'POST /api/sweeps/previews': { expected: OWNER_WRITES, body: sweep },
  'POST /api/sweeps': { expected: OWNER_WRITES, body: sweep },
  'POST /api/sweeps/{id}/stop': { expected: RUN_WRITERS, path: '/api/sweeps/SWEEP/stop' },
  'GET /api/runs/{id}': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs/window': { expected: RUN_READERS },
  'GET /api/runs/{id}/logs/search': { expected: RUN_READERS, path: '/api/runs/LIVE/logs/search?text=ready' },
  'GET /api/runs/{id}/series': { expected: RUN_READERS },
  'GET /api/runs/{id}/series/buckets': {
    expected: RUN_READERS,
    path: '/api/runs/LIVE/series/buckets?kind=reward&name=step',
  },
  'GET /api/runs/{id}/episodes': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/episodes/summaries': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/tasks': { expected: [200, 404, 404, 403, 401, 401, 401] },
  'GET /api/runs/{id}/selection': { expected: [200, 404, 404, 403, 401, 401, 401], path: '/api/runs/CHOOSY/selection' },
  // The owner is let in, and told that the run has no episodes yet.
  'POST /api/runs/{id}/dataset': {
    expected: [400, 404, 403, 403, 401, 401, 401],
    body: () => ({ name: 'rows', version: 'v1', format: 'sft' }),
  },
  'GET /api/runs/{id}/metrics': { expected: RUN_READERS },
  'GET /api/runs/{id}/samples': { expected: RUN_READERS },
  'GET /api/runs/{id}/files': { expected: RUN_READERS },
  'GET /api/runs/{id}/files/content': { expected: RUN_READERS, path: '/api/runs/LIVE/files/content?path=token' },
  'POST /api/runs/{id}/stop': { expected: RUN_WRITERS, path: '/api/runs/ENDED/stop' },
  'POST /api/runs/{id}/resume': { expected: [200, 404, 403, 403, 401, 401, 401], path: '/api/runs/FAILED/resume' },
  'POST /api/runs/{id}/rescore': { expected: OWNER_WRITES, path: '/api/runs/SCORED/rescore', body: () => ({}) },
  'GET /api/comparison': { expected: [200, 404, 404, 403, 401, 401, 401], path: '/api/comparison?a=SCORED&b=SCORED' },
  'GET /api/leaderboard': { expected: OWNER_READS, path: '/api/leaderboard?environment=alice/sums' },
  'POST /api/filter': { expected: OWNER_WRITES, path: '/api/filter?ref=alice/sums&digest=FILES', body: archive },
  'POST /api/ingest/reports': { expected: [401, 401, 401, 401, 200, 401, 401], body: batch },
  // With no judge here, a caller who is let in is told so (422), or that the rubric is not theirs (404).
  'POST /api/rubrics/score': { expected: [422, 404, 403, 404, 401, 401, 401], body: sample },
  'POST /api/judge/rubric': { expected: JUDGE_TOKEN_ONLY, body: sample },
  'POST /api/judge/v1/chat/completions': { expected: JUDGE_TOKEN_ONLY, body: () => ({ messages: ['Hi'] }) },
  'POST /api/runner/credentials': { expected: RUNNER },
  'GET /api/runner/rollouts': { expected: RUNNER },
  'GET /api/runner/standing': { expected: RUNNER },
  // A local run's runner is let in, and told that it has no nodes.
  'POST /api/runner/nodes': {
    expected: [401, 401, 401, 401, 401, 409, 401],
    body: () => ({ stage: 'job', runner: '', token: '', mounts: [] }),
  },
  'GET /api/runner/spec': { expected: RUNNER },
  'GET /api/runner/archives/{digest}': { expected: RUNNER, path: '/api/runner/archives/TRAIN_BUNDLE' },
  'POST /api/runner/streams/{kind}': { expected: RUNNER, path: '/api/runner/streams/episodes', body: batch },
  'POST /api/runner/spools/{kind}': {
    expected: RUNNER,
    path: '/api/runner/spools/logs?sender=test&start=0',
    body: () => '"a"\n',
  },
  'POST /api/runner/dataset': { expected: RUNNER, path: '/api/runner/dataset?digest=FILES', body: archive },
  // The second of owner and administrator to try finds it gone.
  'DELETE /api/tokens/{id}': { expected: OWNER_READS, path: '/api/tokens/SPARE_TOKEN' },
  'DELETE /api/runs/{id}': { expected: OWNER_WRITES, path: '/api/runs/ENDED' },
  'POST /api/runner/launch': { expected: RUNNER },
  'POST /api/runner/exit': {
    expected: RUNNER,
    body: () => ({ state: 'failed', exit_code: 1, reason: null, ended_at: new Date().toISOString() }),
  },
};

beforeAll(async () => {
  const alice = { as: 'alice' };
  await site.addUsers('alice', 'bob');
  const viewer = (await site.json('admin user-add vera --role viewer')).token;
  await site.pushEnvironment({}, {}, alice);
  await site.json('secret set KEY long-enough', alice);
  const rubric = 'name: kind\nversion: 1\ncriteria: [{name: kind, description: It is., scale: [0, 1]}]';
  await site.json(['rubric', 'push', join(site.folder({ rubric }), 'rubric')], alice);
  const files = site.folder({ a: 'x' });
  await site.json(['volume', 'push', 'notes', files], alice);

  const quick = site.experiment('true');
  const live = await site.json(
    `submit ${site.experiment(`printf %s $TUNEPLANE_JOB_TOKEN > "$TUNEPLANE_OUT_DIR/token"; ${FOREVER}`)} --environment sums --output-dataset made`,
    alice,
  );
  await site.untilLogged(live.run_id, 'ready');
  Object.assign(names, {
    LIVE: live.run_id,
    ENDED: (await site.run(`submit ${quick}`, alice)).run_id,
    FAILED: (await site.json(`submit ${site.experiment('false')} --wait`, alice, 1)).run_id,
    SCORED: (
      await site.run(
        `eval ${site.experiment('node play.mjs 1 2', { 'play.mjs': fixture('jobs/play.mjs') })} --environment sums`,
        alice,
      )
    ).run_id,
    SPARE_TOKEN: (await site.json('token create', alice)).id,
    FILES: await digestOfFiles(files, ['a']),
    TRAIN_BUNDLE: live.spec.environment.archive_digest,
    EVAL_BUNDLE: (await site.json(`eval ${quick} --environment sums --dry-run`, alice)).spec.environment.archive_digest,
  });
  Object.assign(tokens, {
    owner: site.tokens.alice,
    'other user': site.tokens.bob,
    viewer,
    admin: site.tokenOf(),
    'job token': readFileSync(join(live.out_dir, 'token'), 'utf8'),
    runner: JSON.parse(readFileSync(join(site.home.runs, live.run_id, 'order.json'), 'utf8')).token,
  });
  bodies.archive = await buffer(packFiles(files, ['a']));
  bodies.submission = { ...(await submissionOf(site, quick, 'alice')), environment: 'alice/sums' };
  const [first] = (await site.api('alice').tasks({ ref: 'sums', split: 'train', offset: 0, limit: 1 })).tasks;
  const swept = await site
    .api('alice')
    .submitSweep({ grid, submission: { ...bodies.submission, tasks: [{ ids: [first.id] }] } });
  Object.assign(names, { SWEEP: swept.sweep_id, CHOOSY: swept.run_ids[0] });
});

async function call(caller: string, method: string, path: string, body?: unknown) {
  const rawType = Buffer.isBuffer(body)
    ? 'application/gzip'
    : typeof body === 'string'
      ? 'application/x-ndjson'
      : undefined;
  const headers = {
    ...(tokens[caller] && { authorization: `Bearer ${tokens[caller]}` }),
    ...(body !== undefined && { 'content-type': rawType ?? 'application/json' }),
  };
  const url = site.address.url + path.replace('{id}', 'LIVE').replace(/[A-Z_]{4,}/g, (word) => names[word] ?? word);
  const reply = await fetch(url, { method, headers, body: rawType ? (body as Buffer) : JSON.stringify(body) });
  return { status: reply.status, text: await reply.text() };
}

test('every route has a row', async () => {
  const { paths } = JSON.parse((await call('nobody', 'GET', '/api/openapi.json')).text);
  const routes = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(routes.sort()).toEqual(Object.keys(ROWS).sort());
});

test("not even a training run's runner can fetch the eval split", async () => {
  expect((await call('runner', 'GET', '/api/runner/archives/EVAL_BUNDLE')).status).toBe(404);
});

test.each(Object.entries(ROWS))('%s', async (route, { expected, path, body, hidesOthers }) => {
  const [method = '', template = ''] = route.split(' ');
  const statuses: Record<string, number> = {};
  for (const caller of ['nobody', 'job token', 'viewer', 'other user', 'owner', 'admin', 'runner']) {
    const { status, text } = await call(caller, method, path ?? template, body?.());
    statuses[caller] = status;
    if (hidesOthers && status === 200) expect(text === '[]', caller).toBe(caller !== 'owner');
  }
  expect(statuses).toEqual(Object.fromEntries(CALLERS.map((caller, index) => [caller, expected[index]])));
});
