import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { sampleSpec } from '../../../test/support/specs.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { removeTree } from '../../files/trees.ts';
import { homeLayout } from '../../installation/home.ts';
import { addUser } from '../accounts/users.ts';
import { retryRun } from '../admission/retry.ts';
import type { RunRow } from '../db/tables.ts';
import { openServices } from '../open-services.ts';
import { enqueue } from '../runs/lifecycle.ts';
import { Supervisor } from './supervisor.ts';

vi.mock('../../files/trees.ts', { spy: true });
afterEach(() => {
  vi.useRealTimers();
  vi.mocked(removeTree).mockReset();
});

/** A server's supervisor that is not started yet, and a run that has ended and left its folders behind. */
async function setUp() {
  const home = homeLayout(folderOf({ 'server.yaml': 'profiles: {}\ndefault_quota: {jobs: 0}' }));
  mkdirSync(home.state, { recursive: true });
  const services = await openServices(home, {});
  const { db, presence, storageRoot } = services;
  await addUser(db, 'alice', 'operator');
  const store = async (id: string, changes: Partial<RunRow>) => {
    await enqueue(db, presence.id, sampleSpec({ run_id: id }));
    await db
      .updateTable('runs')
      .set({ id, ...changes })
      .where('id', '=', id)
      .execute();
  };
  await store('ended', { state: 'failed', needs_cleanup: 1 });
  const { work, scratch } = runLayout(storageRoot, 'ended');
  const folders = [work, scratch, join(home.runs, 'ended')];
  for (const folder of folders) mkdirSync(folder, { recursive: true });

  const errors: unknown[] = [];
  const supervisor = new Supervisor(services, (error) => errors.push(error), retryRun);
  onTestFinished(() => supervisor.stop().then(() => db.destroy()));
  const rowOf = (id: string) => db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
  const needsCleanup = async () => (await rowOf('ended')).needs_cleanup;
  return { supervisor, errors, store, rowOf, needsCleanup, work, foldersLeft: () => folders.filter(existsSync) };
}

test('a pass, which a submission and a stop wait for, does not wait for a deletion', async () => {
  const { supervisor, needsCleanup, foldersLeft } = await setUp();
  let finishDeleting = () => {};
  const slowDisk = new Promise<void>((resolve) => {
    finishDeleting = resolve;
  });
  vi.mocked(removeTree)
    .mockClear()
    .mockImplementation(() => slowDisk);
  supervisor.start();
  await supervisor.catchUp();
  await supervisor.catchUp();
  expect(await needsCleanup()).toBe(1);
  // The second pass did not start the same deletions again.
  expect(vi.mocked(removeTree).mock.calls.flat()).toEqual(foldersLeft());

  finishDeleting();
  await expect.poll(needsCleanup).toBe(0);
});

test('a deletion that fails is reported and tried again later, and the other folders go at once', async () => {
  const { supervisor, errors, needsCleanup, work, foldersLeft } = await setUp();
  vi.useFakeTimers({ toFake: ['Date'] });
  const failure = new Error('EBUSY');
  vi.mocked(removeTree).mockRejectedValueOnce(failure);
  supervisor.start();
  await expect.poll(() => errors).toEqual([failure]);
  await supervisor.catchUp();
  expect([await needsCleanup(), foldersLeft()]).toEqual([1, [work]]);

  vi.setSystemTime(Date.now() + 3_600_000);
  await expect.poll(needsCleanup).toBe(0);
  expect(foldersLeft()).toEqual([]);
});

test('runs whose specs cannot be read hold up no other run', async () => {
  const { supervisor, errors, store, rowOf, needsCleanup } = await setUp();
  const newer = JSON.stringify({ spec_version: 99 });
  await store('newer', { spec: newer });
  await store('damaged', { spec: '{', state: 'running', gpu_grant: '{"gpus": [], "indexes": []}' });
  await store('whole', {});
  supervisor.start();
  await supervisor.catchUp();
  expect(await rowOf('newer')).toMatchObject({ state: 'queued', reason: expect.stringContaining('has version 99') });
  expect((await rowOf('whole')).reason).toContain('quota');
  expect(String(errors[0])).toContain('The spec of damaged is damaged');
  await expect.poll(needsCleanup).toBe(0);
});
