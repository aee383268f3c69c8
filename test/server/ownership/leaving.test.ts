import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { VERDICT } from '../../support/deployment/judged.ts';
import { scriptedService } from '../../support/deployment/service.ts';
import { attempt } from '../../support/episodes/attempts.ts';
import { environmentFiles, fixture } from '../../support/files.ts';

const RUBRIC = 'name: right\nversion: 1.0.0\ncriteria: [{name: right, description: It is right., scale: [0, 1]}]\n';
const [alice, bob, carol] = [{ as: 'alice' }, { as: 'bob' }, { as: 'carol' }];
const player = (site: Deployment) =>
  site.experiment('node play.mjs 7888 7999', { 'play.mjs': fixture('jobs/play.mjs') });

async function team(settings: object = {}) {
  const site = Deployment.forTest(settings);
  await site.addUsers('alice', 'bob', 'carol');
  return site;
}

describe('a transfer', () => {
  test('hands over every kind with its shares, and old references keep resolving', async () => {
    const judge = await scriptedService(() => ({ body: VERDICT }));
    const site = await team({ judge: { url: judge.url, model: 'my-judge' } });
    await site.json(['rubric', 'push', join(site.folder({ 'r.yaml': RUBRIC }), 'r.yaml')], alice);
    await site.pushEnvironment({ verifier: { kind: 'rubric', rubric: 'right' } }, {}, alice);
    await site.json(['dataset', 'push', 'notes', 'v1', site.folder({ a: 'dataset\n' }), '--public'], alice);
    await site.json(['volume', 'push', 'disk', site.folder({ b: 'volume\n' })], alice);
    await site.json('volume share disk carol', alice);
    await site.json('env share sums carol --grant train+eval', alice);
    const alices = await site.run(`eval ${player(site)} --environment sums`, alice);
    const carols = await site.run(`eval ${player(site)} --environment alice/sums`, carol);
    // It is admitted under the old names, and starts under the new ones.
    await site.api().changeUser('carol', { quota: { jobs: 1 } });
    const blocker = await site.start(`submit ${site.experiment(FOREVER)}`, carol);
    const reader = site.experiment('cat "$NOTES_DATA_DIR/a" "$VOLUMES_DIR/disk/b"; node play.mjs 1', {
      'play.mjs': fixture('jobs/play.mjs'),
    });
    const queued = await site.start(
      `submit ${reader} --environment alice/sums --dataset alice/notes@v1 --volume alice/disk`,
      carol,
    );

    const owns = ['dataset notes', 'environment sums', 'rubric right', 'volume disk'].map((one) => ({
      kind: one.split(' ')[0],
      name: one.split(' ')[1],
    }));
    expect(await site.json('admin transfer alice bob --dry-run')).toMatchObject({ owns, runs: 1, dry_run: true });
    expect(await site.api('bob').artifacts('environment')).toEqual([]);
    expect(await site.json('admin transfer alice bob')).toMatchObject({ owns, runs: 1, warnings: [] });

    await site.api().stop(blocker);
    const late = await site.ended(queued);
    expect([late.state, late.log]).toEqual([
      'succeeded',
      expect.stringContaining('dataset\nvolume\nWhat is 111 + 7000? -> 1'),
    ]);
    const renamed = await site.run(`submit ${reader} --environment sums --dataset notes@v1 --volume disk`, bob);
    expect(renamed.log).toContain('dataset\nvolume\nWhat is 111 + 7000? -> 1');

    expect(await site.api('bob').artifact('environment', 'alice/sums@1.0.0')).toMatchObject({
      ref: 'bob/sums@1.0.0',
      may_evaluate: ['carol'],
    });
    expect(await site.api('bob').run(alices.run_id)).toMatchObject({
      submitter: 'alice',
      user: 'bob',
      report: { score: 1, held_out: alices.report?.held_out },
    });
    expect((await site.api('bob').episodes(alices.run_id, {}))[0]?.details).toBeDefined();
    expect((await site.api('bob').leaderboard('sums')).entries.map(({ run_id }) => run_id)).toEqual([alices.run_id]);
    expect((await site.run(`job rescore ${carols.run_id}`, carol)).report?.score).toBe(1);

    await expect(site.api('alice').artifact('environment', 'sums')).rejects.toMatchObject({ code: 'not_found' });
    await expect(site.api('alice').run(alices.run_id)).rejects.toMatchObject({ code: 'not_found' });
    const again = await site.refusal(['env', 'push', site.folder(environmentFiles({ version: '2.0.0' }))], alice);
    expect(again.message).toContain('alice/sums was transferred');
    expect((await site.refusal(['volume', 'push', 'disk', site.folder({ c: '' })], alice)).code).toBe('name_conflict');

    await site.api().transfer('bob', { to: 'carol' });
    await site.api().transfer('carol', { to: 'alice' });
    for (const owner of ['alice', 'bob', 'carol'])
      expect((await site.api('alice').artifact('environment', `${owner}/sums`)).ref).toBe('alice/sums@1.0.0');
  });

  test("is refused whole where names clash, and never opens a third user's held-out tasks", async () => {
    const site = await team();
    await site.pushEnvironment({ name: 'carols' }, {}, carol);
    await site.json('env share carols alice --grant train+eval', carol);
    const { run_id } = await site.run(`eval ${player(site)} --environment carol/carols`, alice);
    for (const user of [alice, bob]) await site.pushEnvironment({}, {}, user);

    expect((await site.refusal('admin transfer alice bob')).message).toMatch(/the environment sums.*group-add/);
    expect(await site.api('alice').run(run_id)).toMatchObject({ user: 'alice' });

    await site.pushEnvironment({ name: 'gone' }, {}, alice);
    const unfinished = await site.run(`eval ${site.experiment('true')} --environment sums`, alice);
    const ofRemoved = await site.run(`eval ${player(site)} --environment gone`, alice);
    await site.json('env rm gone --yes', alice);
    await site.json('admin group-add team bob');
    await site.json('admin transfer alice team');
    expect(await site.api('bob').episodes(ofRemoved.run_id, {})).toHaveLength(2);
    expect((await site.api('bob').run(unfinished.run_id)).report).toMatchObject({
      complete_with: `tp job resume ${unfinished.run_id}`,
      complete_by: null,
    });
    expect((await site.api('bob').artifacts('environment')).map(({ ref }) => ref)).toEqual([
      'bob/sums@1.0.0',
      'team/sums@1.0.0',
    ]);
    expect(await site.api('bob').runs({ all: true })).toContainEqual(expect.objectContaining({ run_id, user: 'team' }));
    await expect(site.api('bob').logs(run_id, {})).rejects.toMatchObject({ code: 'forbidden' });
    await expect(site.api('bob').episodes(run_id, {})).rejects.toMatchObject({ code: 'forbidden' });
    await site.api('bob').deleteRun(run_id);
  });
});

test("a transfer is refused if it would send the new owner's secret, change a reward, or publish into their dataset", async () => {
  const site = await team();
  const transfer = (send_secrets = false) => site.api().transfer('alice', { to: 'bob', send_secrets });
  const pushRubric = (user: object) =>
    site.json(['rubric', 'push', join(site.folder({ 'r.yaml': RUBRIC }), 'r.yaml')], user);
  await site.pushEnvironment({ verifier: { kind: 'endpoint', url: 'http://127.0.0.1:9', secret: 'KEY' } }, {}, alice);
  await site.api('bob').setSecret('KEY', 'for-something-else');
  await expect(transfer()).rejects.toThrow('bob has a secret of that name');
  await pushRubric(carol);
  await site.json('rubric share right alice', carol);
  expect((await transfer(true)).warnings).toEqual([
    expect.stringContaining('alice may use the rubric carol/right, and bob may not'),
    expect.stringContaining("It will send bob's"),
  ]);

  await site.json(['dataset', 'push', 'rows', 'v1', site.folder({ a: 'x' })], bob);
  const id = await site.start(`submit ${site.experiment(FOREVER)} --output-dataset rows`, alice);
  await expect(transfer()).rejects.toThrow('the dataset rows');
  await site.json(`job stop ${id}`);

  await site.pushEnvironment({ name: 'judged', verifier: { kind: 'rubric', rubric: 'right' } }, {}, alice);
  await pushRubric(bob);
  await expect(transfer()).rejects.toThrow("would then use bob's own right");
});

describe('disabling a user', () => {
  test('says what they own and have running, and their secret is no longer sent', async () => {
    const grader = await scriptedService(() => ({ body: { reward: 1 } }));
    const site = await team({ allowed_hosts: [grader.host] });
    await site.pushEnvironment({ verifier: { kind: 'endpoint', url: grader.url, secret: 'KEY' } }, {}, alice);
    await site.api('alice').setSecret('KEY', 'only-alices');
    await site.json('env share sums bob', alice);
    await site.api().changeUser('bob', { quota: { jobs: 1 } });
    const forever = `submit ${site.experiment(FOREVER)} --environment alice/sums`;
    const [own, holder, queued] = [
      await site.start(forever, alice),
      await site.start(forever, bob),
      await site.start(forever, bob),
    ];
    for (const id of [own, holder]) await site.untilLogged(id, 'ready');

    const told = await site.tp('admin disable alice');
    expect(told.stdout).toContain(
      'alice owns 1 environment (sums), 1 run. Hand them over with "tp admin transfer alice <to>".',
    );
    expect(told.stdout).toContain('"tp admin disable alice --stop"');
    expect(told.stderr).toMatch(new RegExp(`${own} +alice +running.*\\n${holder} +bob +running.*sends a secret`));
    expect((await site.api().run(own)).state).toBe('running');
    expect((await site.refusal(forever, bob)).message).toContain('alice is disabled, so it is no longer used');

    expect(await site.json('admin disable alice --stop')).toMatchObject({ disabled: true, stopped: [own, holder] });
    expect((await site.ended(holder)).state).toBe('stopped');
    expect(await site.ended(queued)).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('alice is disabled'),
    });

    const { warnings } = await site.json('admin transfer alice bob');
    expect(warnings).toEqual([expect.stringContaining('bob must store one with "tp secret set KEY"')]);
    await site.api('bob').setSecret('KEY', 'only-bobs');
    await attempt(site, 'alice/sums', ['1'], bob);
    expect(grader.received.map(({ headers }) => headers.authorization)).toEqual(['Bearer only-bobs']);
  });

  test('is not undone for their tokens by enabling them, even if release 0.2.0 disabled them', async () => {
    const site = await team();
    await site.json('admin disable alice');
    await withDatabase(site, (db) => db.updateTable('users').set({ disabled: 1 }).where('name', '=', 'bob').execute());
    for (const user of ['alice', 'bob']) {
      await site.json(`admin enable ${user}`);
      await expect(site.api(user).account()).rejects.toMatchObject({ code: 'unauthenticated' });
      site.tokens[user] = (await site.api().issueToken({ user })).token;
      await site.json(`admin enable ${user}`);
      expect((await site.api(user).account()).name).toBe(user);
    }
  });
});
