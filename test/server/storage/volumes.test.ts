import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, utimesSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ensureGroup } from '../../../src/server/accounts/groups.ts';
import type { VolumeRow } from '../../../src/server/db/tables.ts';
import type { Services } from '../../../src/server/services/services.ts';
import { clearRemoved } from '../../../src/server/storage/clear.ts';
import { runRanges } from '../../../src/server/storage/run-ranges.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { pusherFor, refusal } from '../../support/deployment/pushes.ts';
import { renameOwner } from '../../support/deployment/rename-owner.ts';
import { writeFiles } from '../../support/files.ts';

const site = Deployment.forSuite();
const alice = pusherFor(site, 'alice');
const asAlice = { as: 'alice' };
const dirOf = (name: string) => join(site.home.storage, 'volumes/alice', name);
const staging = join(site.home.storage, 'volume-pushes');
const listed = async (name: string, user = 'alice') =>
  (await site.api(user).volumes()).find((one) => one.name === name);
const read = async (ref: string) => (await alice.run('cd "$VOLUMES_DIR"; grep -R . * | sort', { volumes: [ref] })).log;
const contentsOf = (name: string) =>
  withDatabase(site, (db) =>
    db.selectFrom('volume_contents').selectAll().where('name', '=', name).orderBy('since').execute(),
  );

beforeAll(() => site.addUsers('alice', 'bob'));

test('a volume is emptied by name or by an empty folder, and keeps its shares', async () => {
  await alice.pushVolume('notes', { a: 'one', 'sub/b': 'two' });
  await site.api('alice').share({ kind: 'volume', ref: 'notes', add: ['bob'], remove: [] });
  expect((await refusal(site.api('bob').emptyVolume('alice/notes'))).code).toBe('forbidden');
  expect((await site.refusal('volume empty notes', asAlice)).message).toContain('every file of alice/notes (6 B)');
  expect(await site.json('volume empty notes --yes', asAlice)).toMatchObject({ files: 0, bytes: 0 });
  expect(readdirSync(dirOf('notes'))).toEqual([]);

  await alice.pushVolume('notes', { a: 'one' });
  const nothing = site.folder({});
  expect((await site.refusal(['volume', 'push', 'notes', nothing], asAlice)).message).toContain('has no files');
  expect((await site.refusal(['volume', 'push', 'alice/notes', nothing, '--replace'])).code).toBe('forbidden');
  expect(readdirSync(dirOf('notes'))).toEqual(['a']);
  await site.json(['volume', 'push', 'notes', nothing, '--replace'], asAlice);
  expect(await listed('notes', 'bob')).toMatchObject({ files: 0 });
  expect(await read('notes')).toBe('');
});

test('a volume is removed once no run has it, and its name starts anew', async () => {
  await alice.pushVolume('notes', { old: 'one' });
  const run = await alice.start(FOREVER, { volumes: ['notes'] });
  expect((await refusal(site.api('alice').remove({ kind: 'volume', ref: 'notes' }))).message).toContain(run);
  await site.stopAll();
  expect(await site.json('volume rm notes --yes', asAlice)).toMatchObject({ bytes: 3, shared_with: ['bob'] });
  expect([existsSync(dirOf('notes')), await listed('notes')]).toEqual([false, undefined]);
  expect((await refusal(site.api('alice').resume(run))).message).toContain('alice/notes was removed');

  const pushed = await alice.pushVolume('notes', { new: 'two' });
  expect(pushed).toMatchObject({ files: 1, warnings: [expect.stringContaining('was shared with bob')] });
  expect(await listed('notes', 'bob')).toBeUndefined();
  expect((await refusal(site.api('alice').resume(run))).message).toContain('its name now stands for other files');
  const later = await alice.run('false', { volumes: ['notes'] });
  await site.ended((await site.api('alice').resume(later.run_id)).run_id);
});

test('the folder of a removed volume is cleared once, and never after a restore', async () => {
  const sweep = () =>
    withDatabase(site, (db) => clearRemoved({ db, home: site.home, storageRoot: site.home.storage } as Services));
  await alice.pushVolume('again', { a: 'old' });
  expect(await site.api('alice').remove({ kind: 'volume', ref: 'again' })).toMatchObject({ not_freed: null });
  writeFiles(dirOf('again'), { a: 'pushed since the backup' });
  await sweep();
  expect(readdirSync(dirOf('again'))).toEqual(['a']);

  // This backup is taken between a removal and its clearing, and between a push and its files' arrival.
  await alice.pushVolume('busy', { a: 'one' });
  const set = (name: string, values: Partial<VolumeRow>) =>
    withDatabase(site, (db) => db.updateTable('volumes').set(values).where('name', '=', name).execute());
  await Promise.all([set('again', { cleared_at: null }), set('busy', { pending: 'finished' })]);
  const file = join(site.dir, 'backup.tar.gz');
  await site.json(['server', 'backup', file]);
  await set('busy', { pending: null });
  const restored = Deployment.forTest();
  const live = writeFiles(join(restored.home.storage, 'volumes/alice/again'), { a: 'pushed since the backup' });
  await restored.json(['server', 'restore', file]);
  await withDatabase(restored, async (db) => {
    await clearRemoved({ db, home: restored.home, storageRoot: restored.home.storage } as Services);
    expect(await db.selectFrom('volumes').select('name').where('pending', 'is not', null).execute()).toEqual([]);
  });
  expect(readdirSync(live)).toEqual(['a']);
  await sweep();
  expect(existsSync(dirOf('again'))).toBe(false);
});

test('a recorded push whose files are lost holds jobs back until the volume is replaced', async () => {
  await alice.pushVolume('cut', { a: 'old' });
  await withDatabase(site, (db) =>
    db.updateTable('volumes').set({ pending: 'lost' }).where('name', '=', 'cut').execute(),
  );
  expect(await alice.run('cat "$VOLUMES_DIR/cut/a"', { volumes: ['cut'] })).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining('were lost before they were put in place'),
  });
  expect((await refusal(alice.pushVolume('cut', { b: 'new' }))).message).toContain('--replace');
  await alice.pushVolume('cut', { b: 'new' }, true);
  expect(await read('cut')).toBe('cut/b:new\n');
});

test('a push that is recorded and cannot be put in place holds jobs back, and the next job finishes it', async () => {
  await alice.pushVolume('stuck', { a: 'old', b: 'old' });
  // The push is left as a failure between two of its renames would leave it.
  const staged = writeFiles(join(staging, 'half'), { 'files/sub/c': 'new', 'paths.json': 'damaged' });
  writeFileSync(join(dirOf('stuck'), 'a'), 'new');
  await withDatabase(site, (db) =>
    db.updateTable('volumes').set({ pending: 'half' }).where('name', '=', 'stuck').execute(),
  );
  expect(await alice.run('echo ran', { volumes: ['stuck'] })).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining('could not all be put in place'),
    log: expect.not.stringContaining('ran\n'),
  });
  writeFiles(staged, { 'paths.json': '["a", "sub/c"]' });
  expect(await read('stuck')).toBe('stuck/a:new\nstuck/sub/c:new\n');
  expect(readdirSync(staging)).toEqual([]);
});

test('a push that fails before it is recorded changes nothing', async () => {
  const before = [await alice.pushVolume('safe', { a: 'old' }).then(() => listed('safe')), await contentsOf('safe')];
  rmSync(staging, { recursive: true });
  writeFileSync(staging, 'in the way');
  await refusal(alice.pushVolume('safe', { a: 'new', b: 'new' }));
  rmSync(staging);
  expect([await listed('safe'), await contentsOf('safe')]).toEqual(before);
  expect(await read('safe')).toBe('safe/a:old\n');
});

test('a server that is killed as the files of a push arrive leaves all of it', async () => {
  const filesOf = (text: string) => Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`f${index}`, text]));
  await alice.pushVolume('killed', { ...filesOf('old'), extra: 'old' });
  const { pid } = site.address;
  const watcher = watch(dirOf('killed'), (_, name) => {
    if (!name?.startsWith('f')) return;
    watcher.close();
    process.kill(pid, 'SIGKILL');
  });
  await alice.pushVolume('killed', filesOf('newer'), true).catch(() => {});
  await expect.poll(() => existsSync(`/proc/${pid}/cwd`)).toBe(false);
  // A dead holder's locks would be given up by themselves, after ten seconds.
  for (const dir of [staging, join(site.home.storage, 'locks/alice')])
    for (const name of readdirSync(dir)) if (name.endsWith('.lock')) utimesSync(join(dir, name), 0, 0);
  await site.json('server start');
  const { log } = await alice.run('cd "$VOLUMES_DIR/killed"; grep -h . * | uniq -c', { volumes: ['killed'] });
  expect(log.trim()).toBe('600 newer');
  expect(await listed('killed')).toMatchObject({ files: 600, bytes: 3000 });
  expect(await contentsOf('killed')).toHaveLength(2);
});

test('a transferred volume is read under both names, from the folder that it was made in', async () => {
  await alice.pushVolume('moved', { a: 'one' });
  const failed = await alice.run('cat "$VOLUMES_DIR/moved/a"; false', { volumes: ['moved'] });
  await withDatabase(site, async (db) => {
    await ensureGroup(db, 'lab');
    await db.insertInto('group_members').values({ group_name: 'lab', member: 'alice', added_by: 'admin' }).execute();
  });
  await renameOwner(site, 'volume', 'alice/moved', 'lab');
  for (const ref of ['lab/moved', 'alice/moved']) expect(await read(ref)).toBe('moved/a:one\n');
  expect((await site.ended((await site.api('alice').resume(failed.run_id)).run_id)).log).toContain('one');
  expect((await refusal(alice.pushVolume('moved', { a: 'two' }))).code).toBe('name_conflict');

  await site.api('alice').emptyVolume('lab/moved');
  expect(await contentsOf('moved')).toMatchObject([{ owner: 'alice' }, { owner: 'alice' }]);
  expect(await site.api('alice').remove({ kind: 'volume', ref: 'lab/moved' })).toMatchObject({
    past_runs: { count: 4 },
  });
  expect(existsSync(dirOf('moved'))).toBe(false);
});

test('the fingerprints of an earlier content go if no run can have read it', async () => {
  for (let push = 0; push < 3; push++) await alice.pushVolume('daily', { a: randomBytes(8).toString('hex') });
  const { run_id } = await alice.run('true', { volumes: ['daily'] });
  const contents = await contentsOf('daily');
  const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();
  await site.json('server stop');
  await withDatabase(site, async (db) => {
    for (const [position, { prints }] of contents.entries())
      await db
        .updateTable('volume_contents')
        .set({ since: daysAgo(9 - 2 * position) })
        .where('prints', '=', prints)
        .execute();
    const times = { created_at: daysAgo(8), started_at: daysAgo(8), ended_at: daysAgo(8) };
    await db.updateTable('runs').set(times).where('id', '=', run_id).execute();
  });
  await site.json('server start');
  await expect.poll(() => contentsOf('daily')).toHaveLength(2);
  expect(contents.map(({ prints }) => existsSync(join(site.home.prints, `${prints}.2`)))).toEqual([true, false, true]);
});

test('a search of the runs reads a bounded range at a time, and misses none', async () => {
  await alice.pushVolume('popular', { a: 'one' });
  const { run_id } = await alice.run('true', { volumes: ['popular'] });
  await expect.poll(() => site.api().storage()).toMatchObject({ unmeasured_runs: 0 });
  await withDatabase(site, async (db) => {
    const run = await db.selectFrom('runs').selectAll().where('id', '=', run_id).executeTakeFirstOrThrow();
    // Replicas may give two runs one ordinal.
    const copies = Array.from({ length: 600 }, (_, index) => ({
      ...run,
      id: `run-copy${index}`,
      ordinal: Math.floor(index / 7),
    }));
    for (const half of [copies.slice(0, 300), copies.slice(300)]) await db.insertInto('runs').values(half).execute();
    const sizes: number[] = [];
    for await (const range of runRanges(db))
      sizes.push((await db.selectFrom('runs').select('id').where(range).execute()).length);
    expect(sizes).toHaveLength(2);
    expect(Math.max(...sizes)).toBeLessThan(507);
  });
  const { past_runs } = await site.api('alice').remove({ kind: 'volume', ref: 'popular', dry_run: true });
  expect(past_runs.count).toBe(601);
});
