import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { beforeAll, describe, expect, test } from 'vitest';
import type { ShareKind } from '../../../src/contract/api/registry.ts';
import { requirementsDir } from '../../../src/environments/workers/requirements.ts';
import { buildOnceFor } from '../../../src/files/cache-use.ts';
import { hexOf } from '../../../src/files/digest.ts';
import { ensureGroup } from '../../../src/server/accounts/groups.ts';
import { whileBackingUp } from '../../../src/server/archives/backups-under-way.ts';
import { archivePath } from '../../../src/server/archives/paths.ts';
import { currentDirOf, printsKey } from '../../../src/server/archives/prints.ts';
import { specOf } from '../../../src/server/db/specs.ts';
import { searchLineage } from '../../../src/server/integrity/lineage.ts';
import type { Services } from '../../../src/server/services/services.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { pusherFor, refusal } from '../../support/deployment/pushes.ts';
import { renameOwner } from '../../support/deployment/rename-owner.ts';
import { playMoves, RIGHT } from '../../support/episodes/moves.ts';
import { environmentFiles, fixturePath, folderOf, jsonl, writeFiles } from '../../support/files.ts';

const site = Deployment.forSuite();
const [alice, bob] = [pusherFor(site, 'alice'), pusherFor(site, 'bob')];
const asAlice = { as: 'alice' };
const LEAK = 'Question,Answer\nWhat is 888 + 7000?,7888\n';
const share = (kind: ShareKind, ref: string, user: string, grant?: 'train+eval') =>
  site.api('alice').share({ kind, ref, add: [user], remove: [], grant });

const setJobs = (user: string, jobs: number | null) => site.api().changeUser(user, { quota: { jobs } });

async function archivesOf(name: string): Promise<string[]> {
  const rows = await withDatabase(site, (db) =>
    db.selectFrom('artifacts').selectAll().where('name', '=', name).execute(),
  );
  const digests = rows.flatMap(({ archives }) => Object.values<string>(JSON.parse(archives)));
  return [...new Set(digests)].map((digest) => archivePath(site.home, digest)).filter(existsSync);
}

async function restart(): Promise<void> {
  await site.json('server stop');
  await site.json('server start');
}

beforeAll(() => site.addUsers('alice', 'bob', 'carol'));

describe('tp dataset rm', () => {
  test('shows what would go, and takes one version or all of them only when told to', async () => {
    for (const version of ['v1', 'v2', 'v3']) await alice.push('dataset', { a: `rows ${version}` }, `rows@${version}`);
    await share('dataset', 'rows', 'bob');
    const own = await alice.run('true', { datasets: ['rows@v1'] });
    await bob.run('true', { datasets: ['alice/rows@v1'] });

    const { message } = await site.refusal('dataset rm rows', asAlice);
    expect(message).toContain('alice/rows, with every version: v3, v2, v1 (21 B)');
    expect(message).toContain(`2 past runs (${own.run_id}, 1 that you may not see)`);
    expect(await site.json('dataset rm rows@v2 --dry-run --yes', asAlice)).toMatchObject({
      removed: false,
      versions: ['v2'],
      versions_left: ['v3', 'v1'],
      shared_with: ['bob'],
      past_runs: { count: 0 },
    });
    expect(await archivesOf('rows')).toHaveLength(3);

    const { digest } = await site.api('alice').artifact('dataset', 'rows@v1');
    expect(await site.json('dataset rm rows@v1 --yes', asAlice)).toMatchObject({ removed: true, versions: ['v1'] });
    expect(await archivesOf('rows')).toHaveLength(2);
    expect(readdirSync(join(site.home.storage, 'datasets/alice/rows'))).toEqual([]);
    expect(readdirSync(site.home.prints).filter((name) => name.startsWith(hexOf(digest)))).toEqual([
      `${hexOf(digest)}-files.2`,
    ]);
    expect(await site.api().audit({ limit: 1 })).toMatchObject([{ action: 'delete', subject: 'alice/rows@v1' }]);

    const asks = (user: string) => refusal(site.api(user).artifact('dataset', 'alice/rows@v1'));
    expect((await asks('bob')).message).toMatch(/alice\/rows@v1 was removed on .* Its other versions are v3, v2/);
    expect((await asks('carol')).message).toContain('There is no dataset alice/rows@v1 that you may use');
    const stale = site.api('alice').remove({ kind: 'dataset', ref: 'rows', versions: ['v2'] });
    expect((await refusal(stale)).message).toContain('have changed meanwhile');
    await site.api('alice').remove({ kind: 'dataset', ref: 'rows' });
    expect([await archivesOf('rows'), await site.api('bob').artifacts('dataset')]).toEqual([[], []]);
  });

  test("never lets a version's name be used again, and a new version inherits no share", async () => {
    expect((await refusal(alice.push('dataset', { a: 'rows v1' }, 'rows@v1'))).message).toContain('never used again');
    const prints = readdirSync(site.home.prints);
    expect((await refusal(alice.push('dataset', { a: 'other rows' }, 'rows@v1'))).code).toBe('version_exists');
    expect(readdirSync(site.home.prints)).toEqual(prints);
    expect((await refusal(alice.start('true', { output_dataset: 'rows@v2' }))).code).toBe('version_exists');
    const made = await alice.run('echo new > "$TUNEPLANE_DATASET_OUT_DIR/a"', { output_dataset: 'rows' });
    expect(made.output_dataset).toBe('alice/rows@v4');
    expect(await site.api('bob').artifacts('dataset')).toEqual([]);
  });

  test('is for owners, their groups and administrators, who still cannot read it', async () => {
    await alice.push('dataset', { a: 'private' }, 'private@v1');
    const removes = (user: string | undefined, ref = 'alice/private') =>
      site.api(user).remove({ kind: 'dataset', ref });
    expect((await refusal(removes('bob'))).code).toBe('not_found');
    await share('dataset', 'private', 'bob');
    expect((await refusal(removes('bob'))).code).toBe('forbidden');
    expect((await refusal(site.api().artifact('dataset', 'alice/private'))).code).toBe('not_found');
    expect(await removes(undefined)).toMatchObject({ removed: true });

    await alice.push('dataset', { a: 'ours' }, 'ours@v1');
    await alice.run('true', { datasets: ['ours'] });
    await withDatabase(site, async (db) => {
      await ensureGroup(db, 'lab');
      await db.insertInto('group_members').values({ group_name: 'lab', member: 'bob', added_by: 'admin' }).execute();
    });
    await renameOwner(site, 'dataset', 'alice/ours', 'lab');
    expect((await refusal(removes('carol', 'lab/ours'))).code).toBe('not_found');
    expect(await removes('bob', 'lab/ours')).toMatchObject({ past_runs: { count: 1, hidden: 1 } });
    expect(readdirSync(join(site.home.storage, 'datasets/alice/ours'))).toEqual([]);
  });

  test('keeps an archive that another version has, also one that is pushed at that moment', async () => {
    const files = { a: 'the same bytes' };
    await alice.push('dataset', files, 'twin@v0');
    for (let round = 1; round <= 8; round++) {
      const removal = site.api('alice').remove({ kind: 'dataset', ref: `twin@v${round - 1}` });
      await Promise.all([alice.push('dataset', files, `twin@v${round}`), removal]);
      expect(await archivesOf('twin')).toHaveLength(1);
    }
    await bob.push('dataset', files, 'twin@v1');
    await site.api('alice').remove({ kind: 'dataset', ref: 'twin' });
    expect((await bob.run('cat "$TWIN_DATA_DIR/a"', { datasets: ['twin'] })).log).toContain('the same bytes');
  });
});

describe('what a run still needs', () => {
  test('is not removed while the run is queued or running, and a hidden run is only counted', async () => {
    await alice.push('dataset', { a: 'busy' }, 'busy@v1');
    await share('dataset', 'busy', 'bob');
    await setJobs('bob', 1);
    const blocker = await bob.start(FOREVER);
    const queued = await bob.start('echo the job began', { datasets: ['alice/busy'] });
    const { code, message } = await refusal(site.api('alice').remove({ kind: 'dataset', ref: 'busy' }));
    expect([code, message]).toEqual([
      'wrong_state',
      expect.stringContaining('1 queued or running job that you may not see'),
    ]);
    expect(message).not.toContain(queued);

    // This is what a removal leaves that commits just as the run is admitted.
    await withDatabase(site, (db) =>
      db.updateTable('artifacts').set({ removed_at: new Date().toISOString() }).where('name', '=', 'busy').execute(),
    );
    await site.api('bob').stop(blocker);
    expect(await site.ended(queued)).toMatchObject({
      state: 'failed',
      reason: expect.stringMatching(/^The dataset alice\/busy@v1 was removed on .* Submit the job anew without it.$/),
      log: expect.not.stringContaining('the job began'),
    });
    await setJobs('bob', null);
  });

  test('includes the environment of a --then step that is still to come', async () => {
    await alice.push('environment', environmentFiles({ name: 'later' }));
    const run = await alice.start(FOREVER, { environment: 'later', follow_with: ['eval'] });
    // Only the step is left to name it.
    await site.untilLogged(run, 'ready');
    await withDatabase(site, async (db) => {
      const { spec } = await db.selectFrom('runs').select('spec').where('id', '=', run).executeTakeFirstOrThrow();
      const without = JSON.stringify({ ...JSON.parse(spec), environments: [] });
      await db.updateTable('runs').set({ spec: without }).where('id', '=', run).execute();
    });
    expect((await refusal(site.api('alice').remove({ kind: 'environment', ref: 'later' }))).message).toContain(run);
    await site.stopAll();
  });

  test('a rubric and a harness name the environments that use them', async () => {
    const criteria = [{ name: 'right', description: 'It is right.', scale: [0, 1] }];
    for (const version of ['1.0.0', '2.0.0'])
      await alice.push('rubric', { 'rubric.yaml': JSON.stringify({ name: 'kind', version, criteria }) });
    await share('rubric', 'kind', 'bob');
    await alice.push(
      'environment',
      environmentFiles({ name: 'judged', verifier: { kind: 'rubric', rubric: 'kind@1.0.0' } }),
    );
    await bob.push(
      'environment',
      environmentFiles({ name: 'his', verifier: { kind: 'rubric', rubric: 'alice/kind' } }),
    );
    const preview = async (kind: 'rubric' | 'plugin', ref: string) =>
      (await site.api('alice').remove({ kind, ref, dry_run: true })).environments;
    expect(await preview('rubric', 'kind@1.0.0')).toEqual({ count: 1, named: ['alice/judged@1.0.0'], hidden: 0 });
    expect(await preview('rubric', 'kind')).toEqual({ count: 2, named: ['alice/judged@1.0.0'], hidden: 1 });

    await alice.push('plugin', { 'plugin.yaml': 'name: loop\nversion: 1.0.0\nkind: harness\n', 'app.py': '' });
    await alice.push('environment', environmentFiles({ name: 'gym', protocol: 'nemo-gym', harness: 'loop' }));
    expect((await preview('plugin', 'loop')).named).toEqual(['alice/gym@1.0.0']);
    expect((await site.refusal('plugin rm loop --exp mine --yes', asAlice)).message).toContain(
      '"tp plugin remove loop --exp mine"',
    );
    expect((await site.refusal('plugin remove loop', asAlice)).message).toContain('"tp plugin rm loop"');
  });
});

describe('after a removal', () => {
  const evaluate = (runId: string, environment = 'sums') =>
    playMoves(site, `eval --environment ${environment} --run-id ${runId}`, RIGHT, asAlice);
  const runs = { trained: '', clean: '', tainted: '' };

  test('a later evaluation is still contaminated, by a dataset, a volume or an environment', async () => {
    await alice.push('environment', environmentFiles());
    await alice.push('dataset', { 'chats.csv': LEAK }, 'leaky@v1');
    await alice.pushVolume('leaky', { 'chats.csv': LEAK });
    const [train, held] = [
      [{ prompt: 'What is 999 + 7000?', answer: 7999 }],
      [{ prompt: 'What is 1 + 1?', answer: 2 }],
    ];
    await alice.push(
      'environment',
      environmentFiles({ name: 'old' }, { 'train.jsonl': jsonl(train), 'eval.jsonl': jsonl(held) }),
    );
    const teacher = await playMoves(site, 'submit --environment old', [0, '7999'], asAlice);
    const rows = { name: 'taught', version: 'v1', format: 'sft', keep_cut_off: false, system_prompt: true } as const;
    await site.api('alice').datasetFromRun(teacher.run_id, {}, rows);
    const student = await alice.run('true', { datasets: ['leaky', 'taught'], volumes: ['leaky'] });

    for (const ref of ['leaky', 'taught']) await site.api('alice').remove({ kind: 'dataset', ref });
    expect(await site.api('alice').remove({ kind: 'volume', ref: 'leaky' })).toMatchObject({ past_runs: { count: 1 } });
    await site.api('alice').remove({ kind: 'environment', ref: 'old' });
    const { report, run_id } = await evaluate(student.run_id);
    expect(report?.held_out).toBe('contaminated');
    expect(report?.contamination?.sources.map(({ source }) => source)).toEqual([
      'the dataset alice/leaky@v1',
      'the dataset alice/taught@v1',
      'the volume alice/leaky',
      'the train split of alice/old@1.0.0',
    ]);
    runs.tainted = run_id;
  });

  test("those who are given a volume's name anew are not shown the paths of what it held before", async () => {
    await alice.pushVolume('leaky', { harmless: 'nothing' });
    await site.addUsers('dave');
    await share('volume', 'leaky', 'dave');
    await share('environment', 'sums', 'dave', 'train+eval');
    await share('run', runs.tainted, 'dave');
    const leakFor = async (user: string) => (await site.api(user).run(runs.tainted)).report?.contamination?.sources[2];
    expect(await leakFor('alice')).toMatchObject({ source: 'the volume alice/leaky', path: 'chats.csv' });
    expect(await leakFor('dave')).toMatchObject({ source: 'a volume that is not shared with you', path: '***' });
  });

  test('reports, leaderboards, comparisons and task lists are as before, for the same readers', async () => {
    const { tasks } = await site.api('alice').tasks({ ref: 'sums', split: 'train', offset: 1, limit: 1 });
    runs.trained = (await alice.run('true', { environment: 'sums', tasks: [{ ids: [tasks[0]?.id ?? ''] }] })).run_id;
    runs.clean = (await evaluate(runs.trained)).run_id;
    await share('environment', 'sums', 'bob', 'train+eval');
    for (const user of ['bob', 'carol']) await share('run', runs.clean, user);
    const pages = () => {
      const api = site.api('alice');
      return Promise.all([
        ...Object.values(runs).map((id) => api.run(id)),
        api.leaderboard('sums@1.0.0'),
        api.compare(runs.clean, runs.clean),
        api.selectedTasks(runs.trained),
        api.runTasks(runs.clean, {}),
        site.api('bob').episodes(runs.clean, {}),
        site.api('bob').logs(runs.clean, {}),
        refusal(site.api('carol').episodes(runs.clean, {})).then(({ code }) => code),
        refusal(site.api('carol').logs(runs.clean, {})).then(({ code }) => code),
      ]);
    };
    const before = await pages();
    expect(before.slice(-2)).toEqual(['forbidden', 'forbidden']);

    // A backup holds the archives back, and the sweep at the next start deletes them.
    const removal = await whileBackingUp(site.home.shared, () =>
      site.api('alice').remove({ kind: 'environment', ref: 'sums' }),
    );
    expect(removal.not_freed).toContain('A backup is running');
    const bundles = await archivesOf('sums');
    for (const ref of ['alice/later', 'alice/judged', 'alice/gym', 'bob/his'])
      await whileBackingUp(site.home.shared, () => site.api().remove({ kind: 'environment', ref }));
    expect(bundles).toHaveLength(3);
    await restart();
    await expect.poll(() => archivesOf('sums')).toEqual([]);
    expect(await pages()).toEqual(before);
    expect((await refusal(site.api('alice').rescore(runs.clean))).message).toContain('was removed');

    const change = (add: string[], remove: string[], grant?: 'train', user = 'alice') =>
      site.api(user).share({ kind: 'environment', ref: 'alice/sums', add, remove, grant });
    await site.api('dave').episodes(runs.tainted, {});
    expect((await refusal(change(['carol'], []))).message).toContain('was removed');
    expect((await refusal(change([], ['dave'], undefined, 'carol'))).message).toContain('There is no environment');
    expect(await change([], ['dave'])).toMatchObject({ shared_with: ['bob'] });
    expect((await refusal(site.api('dave').episodes(runs.tainted, {}))).code).toBe('forbidden');

    const { warnings } = await alice.push('environment', environmentFiles({ version: '2.0.0' }));
    expect(warnings).toEqual([
      expect.stringMatching(/was shared with bob before it was removed.*still hold.*--revoke/),
    ]);
    await share('environment', 'sums', 'carol', 'train+eval');
    expect(await site.api('bob').artifacts('environment')).toEqual([]);
    expect(await pages()).toEqual(before);
    await change(['bob'], [], 'train');
    expect((await refusal(site.api('bob').episodes(runs.clean, {}))).code).toBe('forbidden');
    await change([], ['bob']);
    expect((await refusal(site.api('bob').artifact('environment', 'alice/sums@1.0.0'))).message).toContain(
      'There is no',
    );
  });

  test('sharing still warns of a removed version that trained on what another holds out', async () => {
    const [one, two] = [1, 2].map((term) => jsonl([{ prompt: `What is ${term}23 + 4000?`, answer: term }]));
    const push = (version: string, train = '', held = '') =>
      alice.push(
        'environment',
        environmentFiles({ name: 'swapped', version }, { 'train.jsonl': train, 'eval.jsonl': held }),
      );
    await push('1.0.0', one, two);
    await push('2.0.0', two, one);
    await site.api('alice').remove({ kind: 'environment', ref: 'swapped@1.0.0' });
    expect((await share('environment', 'swapped', 'bob')).warnings).toEqual([
      expect.stringMatching(/train split of alice\/swapped@1.0.0 has 1 of the eval tasks.*though it is removed/),
    ]);
  });

  test('what cannot be kept holds back only its own archive, and the caller is told', async () => {
    const tasks = (first: number) => jsonl([{ prompt: `What is ${first} + 5000?`, answer: first }]);
    await alice.push(
      'environment',
      environmentFiles({ name: 'full' }, { 'train.jsonl': tasks(1), 'eval.jsonl': tasks(22) }),
    );
    const { archives } = await withDatabase(site, (db) =>
      db.selectFrom('artifacts').select('archives').where('name', '=', 'full').executeTakeFirstOrThrow(),
    );
    const { train } = JSON.parse(archives);
    // The ids cannot be written here, as they could not on a full disk.
    const obstacle = join(site.home.prints, `${hexOf(train)}-task-ids`);
    symlinkSync('nowhere', obstacle);
    expect((await site.tp('env rm full --yes', asAlice)).stdout).toContain(
      'not all free yet. Its files could not all be deleted (ENOTDIR)',
    );
    expect(await archivesOf('full')).toEqual([archivePath(site.home, train)]);
    await alice.push('dataset', { a: 'unrelated' }, 'unrelated@v1');
    expect(await site.api('alice').remove({ kind: 'dataset', ref: 'unrelated' })).toMatchObject({ not_freed: null });
    rmSync(obstacle);
  });

  test('prints that were lost are taken before the archive goes, and without any a verdict is unknown', async () => {
    const trainedOn = async (name: string) => {
      const { digest } = await alice.push('dataset', { [`${name}.csv`]: LEAK }, `${name}@v1`);
      const { run_id } = await alice.run('true', { datasets: [name] });
      const prints = currentDirOf(site.home, printsKey(digest, 'files'));
      return { run_id, prints, lose: () => renameSync(prints, join(site.dir, name)) };
    };
    const [early, late] = [await trainedOn('early'), await trainedOn('late')];
    early.lose();
    for (const ref of ['early', 'late']) await site.api('alice').remove({ kind: 'dataset', ref });
    late.lose();
    expect((await evaluate(early.run_id)).report?.held_out).toBe('contaminated');
    expect((await evaluate(late.run_id)).report).toMatchObject({
      held_out: 'unknown',
      held_out_reason: expect.stringContaining('has lost fingerprints'),
    });

    // The server remembers this search, so it is made here.
    const tasks = printsKey((await site.api('alice').artifact('environment', 'sums')).digest, 'eval');
    renameSync(join(early.prints, 'prints'), join(site.dir, 'early-prints'));
    const [run] = await withDatabase(site, (db) =>
      searchLineage({ db, home: site.home } as Services, early.run_id, tasks),
    );
    expect(run?.sources[1]).toMatchObject({ isLost: false, found: [{ path: 'early.csv' }] });
  });

  test("an environment's caches are gone, unless another uses them, and so are images that none has used lately", async () => {
    const [gone, kept] = [
      await alice.push('environment', environmentFiles({ name: 'cached' })),
      await site.api('alice').artifact('environment', 'sums'),
    ];
    const { run_id } = await alice.run('true', { environment: 'cached' });
    const row = await withDatabase(site, (db) =>
      db.selectFrom('runs').selectAll().where('id', '=', run_id).executeTakeFirstOrThrow(),
    );
    const { python } = specOf(row).runtime;
    if (python) writeFiles(requirementsDir(site.home.requirements, gone.digest, python.build), { unmarked: '' });
    const uses = { own: [gone], shared: [gone, kept], stale: [kept], sandbox: [] };
    for (const cache of [site.home.requirements, site.home.sandboxImages]) {
      for (const [name, users] of Object.entries(uses)) {
        writeFiles(join(cache, name), { file: '' });
        for (const { digest } of users) await buildOnceFor(digest, join(cache, name), async () => {});
      }
      utimesSync(join(cache, '.uses/stale', hexOf(kept.digest)), 0, 0);
    }
    await site.api('alice').remove({ kind: 'environment', ref: 'cached' });
    expect(readdirSync(site.home.requirements).sort()).toEqual(['.uses', 'sandbox', 'shared', 'stale']);
    expect(readdirSync(site.home.sandboxImages).sort()).toEqual(['.uses', 'sandbox', 'shared']);
  });

  test('a backup restores with the same verdicts, and the names stay taken', async () => {
    const file = join(site.dir, 'backup.tar.gz');
    await site.json(['server', 'backup', file]);
    const restored = Deployment.forTest();
    Object.assign(restored.tokens, site.tokens);
    await restored.json(['server', 'restore', file]);
    const { report } = await restored.json(`job status ${runs.tainted}`, asAlice);
    expect(report).toEqual((await site.api('alice').run(runs.tainted)).report);
    expect(await restored.api('alice').selectedTasks(runs.trained)).toMatchObject([{ task_index: 1 }]);
    expect((await refusal(pusherFor(restored, 'alice').push('dataset', { a: 'x' }, 'leaky@v1'))).code).toBe(
      'version_exists',
    );
  });
});

test("a group's members remove and clean what was transferred to it, within its quota, and verdicts stay", async () => {
  await site.addUsers('erin', 'frank');
  const [erin, frank] = [pusherFor(site, 'erin'), site.api('frank')];
  await site.api().changeGroup('vision', { add: ['erin', 'frank'] });
  await erin.push('environment', environmentFiles());
  await erin.push('dataset', { a: 'rows' }, 'rows@v1');
  await erin.pushVolume('chats', { 'chats.csv': LEAK });
  const [student, failed] = await Promise.all([
    erin.run('true', { volumes: ['chats'] }),
    erin.run('false', { datasets: ['rows'] }),
  ]);
  await site.json('admin transfer erin vision');

  await site.api().changeUser('vision', { quota: { storage: 100 } });
  const push = ['dataset', 'push', 'more', 'v1', site.folder({ a: 'more' }), '--owner', 'vision'];
  expect(await site.refusal(push, { as: 'frank' })).toMatchObject({
    code: 'quota_exceeded',
    message: expect.stringContaining('"tp storage --user vision"'),
  });
  expect(await frank.remove({ kind: 'dataset', ref: 'vision/rows' })).toMatchObject({
    past_runs: { named: [failed.run_id] },
    not_freed: null,
  });
  expect(await site.json('job clean --user vision --state failed --yes', { as: 'frank' })).toMatchObject({
    runs: [{ run_id: failed.run_id, user: 'vision' }],
  });

  await frank.remove({ kind: 'volume', ref: 'vision/chats' });
  expect(existsSync(join(site.home.storage, 'volumes/erin/chats'))).toBe(false);
  const { report } = await playMoves(site, `eval --environment vision/sums --run-id ${student.run_id}`, RIGHT, {
    as: 'frank',
  });
  expect(report).toMatchObject({
    held_out: 'contaminated',
    contamination: { sources: [{ source: 'the volume erin/chats', path: 'chats.csv' }] },
  });
});

test('in a home of release 0.2.0, what was never scanned anew is scanned before its archive goes', async () => {
  const old = Deployment.forTest({}, { TUNEPLANE_DATABASE_URL: undefined });
  const dir = folderOf();
  extract({ file: fixturePath('releases/0.2.0.tar.gz'), cwd: dir, sync: true, preserveOwner: false });
  cpSync(join(dir, 'home'), old.home.home, { recursive: true });
  const { tokens, runs } = JSON.parse(readFileSync(join(dir, 'release.json'), 'utf8'));
  Object.assign(old.tokens, tokens);
  await old.json('server start');
  const api = old.api('alice');
  for (const kind of ['environment', 'dataset', 'plugin', 'rubric'] as const)
    for (const { ref, owner } of await api.artifacts(kind)) {
      const { past_runs } = await old.api(owner).remove({ kind, ref });
      if (/sums|dialogues/.test(ref)) expect(past_runs.named, ref).toContain(runs.training);
    }
  expect((await api.remove({ kind: 'volume', ref: 'notes' })).past_runs.named).toContain(runs.training);
  await expect.poll(() => readdirSync(old.home.archives)).toEqual([]);
  expect((await api.run(runs.after)).report).toMatchObject({
    score: 1,
    unscanned: [{ source: 'the volume alice/notes' }],
  });
});
