import { existsSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { runLayout } from '../../../src/contract/run-layout.ts';
import { ensureGroup } from '../../../src/server/accounts/groups.ts';
import { roomCheckFor } from '../../../src/server/registry/storage-quota.ts';
import type { Services } from '../../../src/server/services/services.ts';
import { SettingsSource } from '../../../src/server/settings/settings.ts';
import { withDatabase } from '../../support/deployment/database.ts';
import { Deployment, FOREVER } from '../../support/deployment/deployment.ts';
import { pusherFor, refusal } from '../../support/deployment/pushes.ts';
import { renameOwner } from '../../support/deployment/rename-owner.ts';
import { writeFiles } from '../../support/files.ts';

const site = Deployment.forSuite();
const [alice, bob, carol] = [pusherFor(site, 'alice'), pusherFor(site, 'bob'), pusherFor(site, 'carol')];
const asAlice = { as: 'alice' };
const writes = (bytes: number) => `head -c ${bytes} /dev/zero > "$TUNEPLANE_OUT_DIR/weights"`;
const ofBytes = (bytes: number, letter = 'a') => ({ rows: letter.repeat(bytes) });
const setQuota = (name: string, quota: object) =>
  withDatabase(site, (db) =>
    db
      .updateTable('users')
      .set({ quota: JSON.stringify(quota) })
      .where('name', '=', name)
      .execute(),
  );
const idsOf = (runs: { run_id: string }[]) => runs.map(({ run_id }) => run_id);

beforeAll(async () => {
  await site.addUsers('alice', 'bob', 'carol');
  await withDatabase(site, async (db) => {
    await ensureGroup(db, 'lab');
    await db.insertInto('group_members').values({ group_name: 'lab', member: 'bob', added_by: 'admin' }).execute();
  });
});

test('tp admin storage gives use by owner and kind, and a user sees their own', async () => {
  for (const version of ['v1', 'v2']) await bob.push('dataset', ofBytes(1000), `rows@${version}`);
  await bob.pushVolume('notes', ofBytes(200));
  await bob.pushVolume('ours', ofBytes(30));
  await renameOwner(site, 'volume', 'bob/ours', 'lab');
  const { run_id } = await bob.run(writes(50_000), { datasets: ['rows'] });
  const [packageName = ''] = readdirSync(join(site.home.packages, 'bob'));
  const { logs } = runLayout(site.home.storage, run_id);
  const logBytes = readdirSync(logs).reduce((sum, name) => sum + statSync(join(logs, name)).size, 0);

  await expect.poll(() => site.api().storage()).toMatchObject({ unmeasured_runs: 0, shared: expect.anything() });
  const report = await site.json('admin storage');
  expect(report.owners.slice(0, 2)).toMatchObject([
    {
      owner: 'bob',
      by_kind: {
        datasets: 1000,
        volumes: 200,
        run_outputs: 50_000 + logBytes,
        packages: statSync(join(site.home.packages, 'bob', packageName)).size,
      },
    },
    { owner: 'lab', kind: 'group', bytes: 30 },
  ]);
  expect(report.by_kind.run_records).toBeGreaterThan(0);
  expect(report.shared.folders).toContainEqual(expect.objectContaining({ name: 'unpacked datasets', bytes: 1000 }));
  expect(report.disks[0].free_bytes).toBeGreaterThan(0);

  const own = await site.json('storage', { as: 'bob' });
  expect(own.things.map(({ ref }: { ref: string }) => ref).sort()).toEqual([
    'bob/notes',
    'bob/rows@v1',
    'bob/rows@v2',
    run_id,
  ]);
  expect(await site.api('bob').ownerStorage('lab')).toMatchObject({ bytes: 30 });
  expect((await refusal(site.api('alice').ownerStorage('lab'))).code).toBe('forbidden');
  await site.api('bob').deleteRun(run_id);
  expect(await site.api().ownerStorage('bob')).toMatchObject({ bytes: 1200 });
});

describe('a storage quota', () => {
  test('refuses what would pass it, also two pushes that each fit, and leaves nothing of them', async () => {
    await setQuota('carol', { storage: 10_000 });
    await carol.pushVolume('notes', ofBytes(3000));
    const prints = readdirSync(site.home.prints);
    const { code, message } = await refusal(carol.push('dataset', ofBytes(7001), 'rows@v1'));
    expect(code).toBe('quota_exceeded');
    expect(message).toMatch(/carol uses 2.9 KiB of a storage quota of 9.8 KiB.*"tp storage".*tp job clean/);
    expect((await refusal(carol.pushVolume('notes', { more: 'b'.repeat(7001) }))).code).toBe('quota_exceeded');
    expect(readdirSync(site.home.prints)).toEqual(prints);
    const both = await Promise.allSettled(
      ['x', 'y'].map((name) => carol.push('dataset', ofBytes(4000, name), `${name}@v1`)),
    );
    expect(both.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  test("keeps a running job's dataset, and then refuses runs, but neither repeats nor what frees space", async () => {
    const made = await carol.run('seq 5000 > "$TUNEPLANE_DATASET_OUT_DIR/a"', { output_dataset: 'made' });
    expect(made).toMatchObject({ state: 'succeeded', output_dataset: 'carol/made@v1' });
    expect((await refusal(carol.start('true'))).message).toContain('no room for another run');
    const kept = (await site.api('carol').artifacts('dataset')).find(({ name }) => name !== 'made')?.name;
    expect(await carol.push('dataset', ofBytes(4000, kept), `${kept}@v1`)).toMatchObject({ created: false });
    expect(await carol.pushVolume('notes', ofBytes(2000))).toMatchObject({ bytes: 2000 });
    await site.api('carol').remove({ kind: 'dataset', ref: 'made' });
    await site.api('carol').deleteRun(made.run_id);
    expect(await carol.run('true')).toMatchObject({ state: 'succeeded' });
  });

  test('of a group covers what the group owns', async () => {
    await setQuota('lab', { storage: 100 });
    await withDatabase(site, async (db) => {
      const settings = new SettingsSource(site.home.settings, {});
      await settings.current();
      const requireRoom = await roomCheckFor({ db, settings } as Services, 'lab');
      await requireRoom(db, 70);
      await expect(requireRoom(db, 71)).rejects.toThrow('"tp storage --user lab"');
    });
  });
});

describe('deleting runs', () => {
  test('by filter previews, asks, skips what is in use, and keeps the rows', async () => {
    const [old, needed, failed, recent] = idsOf(
      await Promise.all([writes(9000), 'true', 'false', 'true'].map((command) => alice.run(command))),
    ) as [string, string, string, string];
    const others = await bob.run('true');
    const ended_at = new Date(Date.now() - 40 * 86_400_000).toISOString();
    await withDatabase(site, (db) =>
      db.updateTable('runs').set({ ended_at }).where('id', 'in', [old, needed, failed, others.run_id]).execute(),
    );
    const reader = await alice.start(FOREVER, { input_run_id: needed });
    for (const words of [
      'job clean --yes',
      'job delete --yes',
      'job clean --older-than 30 --yes',
      `job delete ${old} --state failed`,
    ])
      expect((await site.refusal(words, asAlice)).code, words).toBe('usage');
    const api = site.api('alice');
    expect((await refusal(api.previewRunDeletion({}))).code).toBe('invalid_input');
    expect((await refusal(api.previewRunDeletion({ user: 'bob' }))).code).toBe('forbidden');
    expect(idsOf((await site.api().previewRunDeletion({ user: 'bob' })).runs)).toEqual([others.run_id]);
    expect(idsOf((await api.previewRunDeletion({ states: ['failed'] })).runs)).toEqual([failed]);
    const { experiment } = await api.run(recent);
    expect(idsOf((await api.previewRunDeletion({ experiment })).runs)).toEqual([recent]);
    expect((await api.previewRunDeletion({ sweep: 'sweep-none' })).runs).toEqual([]);
    expect(await site.json(`job delete ${recent} --dry-run`, asAlice)).toMatchObject({ deleted: false });
    expect((await site.refusal('job clean --older-than 30d', asAlice)).message).toMatch(
      /add --yes[\s\S]*would delete 2 runs/,
    );
    expect(await api.runs({})).toHaveLength(5);

    const done = await site.json('job delete --older-than 30d --yes', asAlice);
    expect(idsOf(done.runs).sort()).toEqual([old, failed].sort());
    expect(done.bytes).toBeGreaterThanOrEqual(9000);
    expect(done.skipped).toEqual([{ run_id: needed, reason: expect.stringContaining(reader) }]);
    expect(idsOf(await api.runs({})).sort()).toEqual([needed, recent, reader].sort());
    expect(existsSync(runLayout(site.home.storage, old).run)).toBe(false);
    expect(await api.deleteRuns([others.run_id, needed])).toMatchObject({ runs: [], skipped: [{}, {}] });
    await site.stopAll();

    // With no retention, the sweep takes the packages that no run has, and an output that a crash has left.
    const packages = join(site.home.packages, 'alice');
    for (const name of readdirSync(packages)) utimesSync(join(packages, name), 0, 0);
    const left = writeFiles(runLayout(site.home.storage, old).out, { weights: '' });
    await site.json('server stop');
    await site.json('server start');
    await expect.poll(() => readdirSync(packages)).toHaveLength(3);
    expect(existsSync(left)).toBe(false);
    const rows = await withDatabase(site, (db) =>
      db.selectFrom('runs').select('id').where('owner', '=', 'alice').execute(),
    );
    expect(rows).toHaveLength(5);
  });

  test("waits for another user's running job without naming it, and fails their queued one", async () => {
    const { run_id } = await alice.run(writes(10));
    await site.api('alice').share({ kind: 'run', ref: run_id, add: ['bob'], remove: [] });
    const running = await bob.start(FOREVER, { input_run_id: run_id });
    const { message } = await refusal(site.api('alice').deleteRun(run_id));
    expect(message).toMatch(/^Another user's run is running.*ask an administrator.*--revoke/);
    expect(message).not.toMatch(RegExp(`${running}|bob`));
    await site.stopAll();

    await setQuota('bob', { jobs: 1 });
    await bob.start(FOREVER);
    const queued = await bob.start('true', { input_run_id: run_id });
    expect((await site.api('alice').deleteRuns([run_id])).skipped[0]?.reason).toContain("Another user's run is queued");
    await site.api('alice').deleteRun(run_id);
    expect(await site.api('bob').run(queued)).toMatchObject({
      state: 'failed',
      started_at: null,
      reason: expect.stringContaining(`${run_id}, which was deleted`),
    });
  });
});
