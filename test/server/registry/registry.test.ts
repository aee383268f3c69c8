import { once } from 'node:events';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { Wire } from '../../support/episodes/served.ts';
import { environmentFiles, fixture, jsonl, writeFiles } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';

const site = Deployment.forSuite();
const [alice, bob, carol] = [{ as: 'alice' }, { as: 'bob' }, { as: 'carol' }];
const refsFor = async (user: object) => (await site.json('env ls', user)).map(({ ref }: { ref: string }) => ref);
beforeAll(() => site.addUsers('alice', 'bob', 'carol'));

test('a version never changes: the same bytes are harmless, and other bytes are refused', async () => {
  const dir = site.folder(environmentFiles({ name: 'fixed' }));
  const first = await site.json(['env', 'push', dir], alice);
  expect(first).toMatchObject({ ref: 'alice/fixed@1.0.0', splits: { train: 3, eval: 2 }, warnings: [], created: true });
  utimesSync(join(dir, 'train.jsonl'), 0, 0);
  writeFiles(dir, { 'notes.txt': 'not part of it', 'plugin/__pycache__/x.pyc': 'nor this' });
  expect(await site.json(['env', 'push', dir], alice)).toMatchObject({ digest: first.digest, created: false });

  writeFiles(dir, { 'eval.jsonl': jsonl([{ prompt: 'Other?', answer: 1 }]) });
  expect((await site.refusal(['env', 'push', dir], alice)).code).toBe('version_exists');
  expect((await site.json('env show fixed', alice)).digest).toBe(first.digest);
});

test('of pushes that race for one version, one wins', async () => {
  const dirs = [1, 2, 3, 4].map((n) => site.folder(environmentFiles({ name: 'raced', description: `try ${n}` })));
  const results = await Promise.all(dirs.map((dir) => site.tp(['env', 'push', dir], alice)));
  expect(results.map(({ code }) => code).sort()).toEqual([0, 2, 2, 2]);
});

test('an environment is private until it is shared, and then only with those named', async () => {
  const { ref } = await site.pushEnvironment({ name: 'private' }, {}, alice);
  const unknown = await site.refusal('env show alice/missing@1.0.0', bob);
  for (const outsider of [bob, {}]) {
    expect(await site.refusal(`env show ${ref}`, outsider)).toEqual({
      ...unknown,
      message: unknown.message.replace('missing', 'private'),
    });
  }
  await site.json('env share private bob', alice);
  expect(await refsFor(bob)).toEqual([ref]);
  expect(await refsFor(carol)).toEqual([]);
  expect((await site.refusal(`env share ${ref} carol`, bob)).code).toBe('forbidden');
  expect((await site.refusal('env share private nobody', alice)).message).toContain('no user "nobody"');

  await site.json('env share private --everyone', alice);
  expect(await refsFor(carol)).toEqual([ref]);
  expect((await site.json('env share private bob --everyone --revoke', alice)).shared_with).toEqual([]);
  expect(await refsFor(bob)).toEqual([]);
});

test('a reference with no version is the highest, and the run records its version and digest', async () => {
  const { digest } = await site.pushEnvironment({ name: 'many', version: '1.10.0' }, {}, alice);
  await site.pushEnvironment({ name: 'many', version: '1.9.0' }, {}, alice);
  const run = await site.run(`submit ${site.experiment('true')} --environment alice/many`, alice);
  expect(run.environment).toEqual({
    ref: 'alice/many@1.10.0',
    version: '1.10.0',
    protocol: 'openenv',
    digest,
    split: 'train',
  });
});

test.each([
  [
    'a task in both splits',
    {},
    { 'eval.jsonl': '\n{"id": "x", "prompt": "WHAT  is 222+7000?"}' },
    /eval.jsonl:2 .* train.jsonl:2.*inputs/,
  ],
  ['one file for both', { tasks: { train: 'train.jsonl', eval: 'train.jsonl' } }, {}, /same task/],
  [
    'eval tasks in plugin/',
    { tasks: { train: 'train.jsonl', eval: 'plugin/e.jsonl' } },
    { 'plugin/e.jsonl': '{"prompt":"x"}' },
    /overlaps "plugin"/,
  ],
  ['eval files in the train files', { files: { train: 'f', eval: 'f/eval' } }, { 'f/eval/x': 'x' }, /overlaps "f"/],
  [
    'a copy of the eval tasks',
    {},
    { 'plugin/backup': environmentFiles()['eval.jsonl'] ?? '' },
    /plugin\/backup is a copy/,
  ],
])('a push with %s is refused', async (_, manifest, files, message) => {
  const refusal = await site.refusal(
    ['env', 'push', site.folder(environmentFiles({ name: 'leaky', ...manifest }, files))],
    carol,
  );
  expect(refusal).toEqual({ code: 'split_overlap', message: expect.stringMatching(message) });
  expect(await refsFor(carol)).toEqual([]);
});

test('a push warns of repeated tasks and of answers that its verifier cannot use', async () => {
  const rows = [
    { prompt: 'a', answer: 1 },
    { prompt: 'a', answer: 1 },
    { prompt: 'b' },
    { prompt: 'c', answer: 1, context: 'unseen' },
  ];
  expect(await site.pushEnvironment({ name: 'odd' }, { 'train.jsonl': jsonl(rows) })).toMatchObject({
    splits: { train: 4 },
    warnings: [
      expect.stringMatching(/^train.jsonl:2: .*repeated/),
      expect.stringMatching(/^train.jsonl:3: .*will fault/),
      expect.stringMatching(/^train.jsonl:4: .*"context"/),
    ],
  });
});

test('"env serve" serves the train split of what "env init" writes, until it is interrupted', async () => {
  await site.json('env init environments/starter');
  const server = site.spawn('env serve environments/starter --json');
  const { url, num_tasks } = JSON.parse(String((await once(server.stdout, 'data'))[0]));
  try {
    expect([url, num_tasks]).toEqual([expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/e\/\w+$/), 400]);
    const wire = await Wire.connect(`${url}/ws`);
    expect((await wire.reset({ split: 'eval' })).type).toBe('error');
    await wire.reset({ index: 0 });
    expect((await wire.say('75')).data.reward).toBe(1);
  } finally {
    server.kill('SIGINT');
  }
  expect((await once(server, 'close'))[0]).toBe(0);
});

describe.skipIf(await lacks('python3'))("a plugin's requirements", () => {
  const verifier = { kind: 'plugin', entry: 'plugin/verify.py:verify' };
  const verify =
    'import inflection\ndef verify(task, rollout):\n    return inflection.pluralize(rollout["text"]) == "mice"';
  const experiment = site.experiment('node play.mjs mouse', { 'play.mjs': fixture('jobs/play.mjs') });

  test('are installed once for a digest, even by jobs that race', async () => {
    const { ref } = await site.pushEnvironment(
      { name: 'needy', verifier },
      { 'plugin/verify.py': verify, 'plugin/requirements.txt': 'inflection==0.5.1\n' },
    );
    const runs = await Promise.all(
      ['submit', 'eval'].map((command) => site.run(`${command} ${experiment} --environment ${ref}`)),
    );
    expect(runs.map(({ episodes }) => episodes.mean_reward)).toEqual([1, 1]);
    expect(runs.filter(({ log }) => log.includes('installing plugin/requirements.txt'))).toHaveLength(1);
  });

  test('that cannot be installed fail the run before its job starts', async () => {
    const { ref } = await site.pushEnvironment(
      { name: 'broken', verifier },
      { 'plugin/verify.py': verify, 'plugin/requirements.txt': './missing.whl\n' },
    );
    const run = await site.json(`submit ${experiment} --environment ${ref} --wait`, {}, 1);
    expect(run).toMatchObject({
      state: 'failed',
      exit_code: null,
      reason: expect.stringMatching(/could not be installed[\s\S]*missing.whl/),
    });
  });
});
