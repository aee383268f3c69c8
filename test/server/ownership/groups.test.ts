import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../../support/deployment/deployment.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { attempt } from '../../support/episodes/attempts.ts';
import { environmentFiles, fixture } from '../../support/files.ts';

const site = Deployment.forSuite();
const [alice, bob, carol] = [{ as: 'alice' }, { as: 'bob' }, { as: 'carol' }];
const evalTasks = (user: string, ref: string) => site.api(user).tasks({ ref, split: 'eval', offset: 0, limit: 9 });
const pushAs = (owner: string, manifest: object) => [
  'env',
  'push',
  site.folder(environmentFiles(manifest)),
  '--owner',
  owner,
];

beforeAll(async () => {
  await site.addUsers('alice', 'bob', 'carol');
  expect(await site.json('admin group-add team alice,bob')).toMatchObject({ members: ['alice', 'bob'], created: true });
});

test("each member has an owner's rights, and loses them on leaving", async () => {
  expect(await site.json(pushAs('team', {}), alice)).toMatchObject({ ref: 'team/sums@1.0.0', owner: 'team' });
  await site.json(pushAs('team', { version: '2.0.0' }), bob);
  expect((await site.refusal(pushAs('team', { version: '3.0.0' }), carol)).code).toBe('forbidden');
  expect((await site.api().audit({ actor: 'bob' }))[0]).toMatchObject({ action: 'push', subject: 'team/sums@2.0.0' });
  expect((await evalTasks('bob', 'team/sums')).tasks[0]?.columns).toMatchObject({ answer: 7888 });
  expect((await site.refusal('env show sums', bob)).message).toContain('Did you mean team/sums?');

  await site.json('env share team/sums carol', bob);
  const refusal = await site.refusal(`eval ${site.experiment('true')} --environment team/sums`, carol);
  expect(refusal.message).toContain('A member of team can allow that with "tp env share team/sums carol');

  await site.json('env share team/sums bob', bob);
  expect((await site.json('admin group-remove team bob')).warnings).toEqual([
    expect.stringContaining('bob keeps a share of the environment team/sums'),
  ]);
  await site.json('env share team/sums bob --revoke', alice);
  expect(await site.api('bob').artifacts('environment')).toEqual([]);
  await expect(evalTasks('bob', 'team/sums')).rejects.toMatchObject({ code: 'not_found' });
  await site.json('admin group-add team bob');
});

test('a share with a group reaches its members, with its grant', async () => {
  await site.pushEnvironment({ name: 'carols' }, {}, carol);
  const evaluate = `eval ${site.experiment('true')} --environment carol/carols --dry-run`;
  await site.json('env share carols team', carol);
  expect((await site.refusal(evaluate, bob)).code).toBe('forbidden');
  await site.json('env share carols team --grant train+eval', carol);
  await site.json(evaluate, bob);
  await expect(evalTasks('bob', 'carol/carols')).rejects.toMatchObject({ code: 'forbidden' });

  const { run_id } = await site.run(`submit ${site.experiment('true')}`, carol);
  await site.json(`job share ${run_id} team`, carol);
  expect(await site.api('alice').runs({ all: true })).toMatchObject([{ run_id }]);
});

test("a job reads a group's dataset and volume", async () => {
  await site.json(['dataset', 'push', 'team/notes', 'v1', site.folder({ a: 'from the dataset\n' })], alice);
  await site.json(['volume', 'push', 'disk', site.folder({ b: 'from the volume\n' }), '--owner', 'team'], alice);
  const reader = site.experiment('cat "$NOTES_DATA_DIR/a" "$VOLUMES_DIR/disk/b"');
  const { log } = await site.run(`submit ${reader} --dataset team/notes@v1 --volume team/disk`, bob);
  expect(log).toContain('from the dataset\nfrom the volume');
});

test("a group's verifier sends the group's secret, and no member's", async () => {
  const grader = await scriptedService(() => ({ body: { reward: 1, details: { why: 'right' } } }));
  site.configure({ allowed_hosts: [grader.host] });
  await site.json(
    pushAs('team', { name: 'graded', verifier: { kind: 'endpoint', url: grader.url, secret: 'KEY' } }),
    alice,
  );
  await site.api('alice').setSecret('KEY', 'only-alices');
  const refusal = await site.refusal(`submit ${site.experiment('true')} --environment team/graded`, alice);
  expect(refusal.message).toContain('"tp secret set KEY --owner team"');

  expect((await site.refusal('secret set KEY an-outsiders --owner team', carol)).code).toBe('forbidden');
  await site.json('secret set KEY the-teams --owner team', bob);
  const { run_id } = await attempt(site, 'team/graded', ['1'], alice);
  expect(grader.received.map(({ headers }) => headers.authorization)).toEqual(['Bearer the-teams']);
  expect(await site.api('alice').episodes(run_id, {})).toMatchObject([{ details: { why: 'right' } }]);
});

test("a run's rollouts become a group's dataset, and a mix is rescored by a new name", async () => {
  for (const name of ['first', 'second']) await site.pushEnvironment({ name }, {}, alice);
  const job = site.experiment('node play.mjs 0=7111 3=7111', { 'play.mjs': fixture('jobs/play-mix.mjs') });
  const { run_id } = await site.run(`submit ${job} --environment first --environment second`, alice);
  await site.api().transfer('alice', { to: 'team' });
  const rows = await site.json(
    `dataset from-run ${run_id} rows v1 --format sft --owner team --environment team/second`,
    bob,
  );
  expect(rows).toMatchObject({ ref: 'team/rows@v1', rows: 1 });
  expect((await site.run(`job rescore ${run_id} --environment team/second`, bob)).episodes.scored).toBe(1);
});

test('users and groups share one set of names, and a group is no user', async () => {
  const admin = site.api();
  await expect(admin.addUser('team')).rejects.toThrow('team is a group');
  await expect(admin.changeGroup('alice', {})).rejects.toThrow('alice is a user');
  await expect(admin.changeGroup('everyone', {})).rejects.toThrow('reserved');
  await expect(admin.issueToken({ user: 'team' })).rejects.toThrow('That is a group');
  await expect(admin.changeUser('team', { role: 'admin' })).rejects.toThrow('That is a group');
  await expect(admin.changeGroup('outer', { add: ['alice', 'team'] })).rejects.toThrow('That is a group');
  await expect(admin.changeGroup('team', { remove: ['carol'] })).rejects.toThrow('carol is not a member');

  expect(await site.json('admin groups')).toMatchObject([{ name: 'team', members: ['alice', 'bob'] }]);
  expect((await admin.users()).map(({ name, groups }) => [name, ...groups].join(' '))).toEqual([
    'admin',
    'alice team',
    'bob team',
    'carol',
  ]);
  expect(await site.api('carol').groups()).toEqual([]);
});
