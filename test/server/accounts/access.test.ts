// Every route, tried by everyone: once on things that a user owns, and once on things that a group owns.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import { digestOfFiles } from '../../../src/files/digest.ts';
import { freePort } from '../../../src/isolation/listen.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { submissionOf } from '../../support/deployment/submission.ts';
import { fixture } from '../../support/files.ts';
import { killRunner } from '../../support/machine/processes.ts';
import { bodies, CALLERS, FOR_THE_GROUP, grid, names, ROWS, type Row, tokens } from './access-table.ts';

const ORDER = ['nobody', 'job token', 'viewer', 'other user', 'former member', 'member', 'owner', 'admin', 'runner'];

/** alice makes everything. If the group is to own it, it is then transferred. */
async function setUp(site: Deployment, owner: string): Promise<void> {
  const alice = { as: 'alice' };
  await site.addUsers('alice', 'bob', 'mia', 'fred');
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
    SUMS: live.spec.environment.digest,
    TRAIN_BUNDLE: live.spec.environment.archive_digest,
    EVAL_BUNDLE: (await site.json(`eval ${quick} --environment sums --dry-run`, alice)).spec.environment.archive_digest,
  });
  Object.assign(tokens, {
    owner: site.tokens.alice,
    'other user': site.tokens.bob,
    viewer,
    member: site.tokens.mia,
    'former member': site.tokens.fred,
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

  const receiver = `http://127.0.0.1:${await freePort()}`;
  site.configure({ allowed_hosts: [new URL(receiver).host] });
  const webhook = await site.api('alice').addWebhook({ url: receiver, events: ['run.alert'] });
  Object.assign(names, { OWNER: owner, RECEIVER: receiver, WEBHOOK: webhook.id });

  await site.api().changeGroup('team', { add: ['alice', 'mia', 'fred'] });
  if (owner === 'team') await site.api().transfer('alice', { to: owner });
  await site.api().changeGroup('team', { remove: ['fred'] });
  // Each caller who may submit needs a job package of their own.
  for (const user of ['mia', 'fred']) await submissionOf(site, quick, user);
}

async function call(site: Deployment, caller: string, method: string, path: string, body?: unknown) {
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

/** A former member is always treated as any other user, and so is a member where the group does not own the thing. */
function statusesFor({ expected, isPersonal, usesUp }: Row, isGroups: boolean): Record<string, number | undefined> {
  const statuses = Object.fromEntries(CALLERS.map((caller, index) => [caller, expected[index]]));
  const { owner, 'other user': outsider } = statuses;
  if (!isGroups || isPersonal) return { ...statuses, member: outsider, 'former member': outsider };
  return { ...statuses, member: owner, 'former member': outsider, owner: usesUp ? 404 : owner };
}

describe.for(['alice', 'team'])('where %s is the owner', (owner) => {
  const site = Deployment.forSuite();
  const isGroups = owner === 'team';
  beforeAll(() => setUp(site, owner));
  // The table reports the live run's exit with its runner's token, so the server will not stop that runner.
  afterAll(() => killRunner(names.LIVE));

  test('every route has a row', async () => {
    const { paths } = JSON.parse((await call(site, 'nobody', 'GET', '/api/openapi.json')).text);
    const routes = Object.entries<object>(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    );
    expect(routes.sort()).toEqual(Object.keys(ROWS).sort());
  });

  test("not even a training run's runner can fetch the eval split", async () => {
    expect((await call(site, 'runner', 'GET', '/api/runner/archives/EVAL_BUNDLE')).status).toBe(404);
  });

  test.each(Object.entries(ROWS))('%s', async (route, row) => {
    const [method = '', template = ''] = route.split(' ');
    const insiders = ['owner', isGroups && !row.isPersonal && 'member', row.adminSees && 'admin'];
    const statuses: Record<string, number> = {};
    for (const caller of ORDER) {
      const { status, text } = await call(site, caller, method, row.path ?? template, row.body?.());
      statuses[caller] = status;
      if (row.hidesOthers && status === 200) expect(text === '[]', caller).toBe(!insiders.includes(caller));
    }
    expect(statuses).toEqual(statusesFor(row, isGroups));
  });

  test.each(isGroups ? Object.entries(FOR_THE_GROUP) : [])('%s', async (request, { body, usesUp }) => {
    const [method = '', path = ''] = request.split(' ');
    const statuses: number[] = [];
    for (const caller of ['former member', 'other user', 'admin', 'member', 'owner'])
      statuses.push((await call(site, caller, method, path, body?.())).status);
    expect(statuses).toEqual([403, 403, 403, 200, usesUp ? 404 : 200]);
  });
});
