import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import { migrate, migrateTo } from './migrate.ts';
import { openSqlite } from './sqlite.ts';

async function migrated() {
  const db = openSqlite(join(folderOf(), 'test.db'));
  onTestFinished(() => db.destroy());
  await migrate(db);
  return db;
}

async function withTrainingRunAt(version: number) {
  const db = openSqlite(join(folderOf(), 'test.db'));
  onTestFinished(() => db.destroy());
  await db.transaction().execute((tx) => migrateTo(tx, version));
  await sql`pragma foreign_keys = off`.execute(db);
  const { rows } = await sql<{ name: string }>`select name from pragma_table_info('runs') where "notnull"`.execute(db);
  const run = {
    ...Object.fromEntries(rows.map(({ name }) => [name, 0])),
    id: 'r',
    operation: 'train',
    state: 'succeeded',
    scored: 3,
    reward_sum: 2.25,
  };
  await db
    .insertInto('runs')
    .values(run as never)
    .execute();
  return db;
}

test('migrating twice is harmless, and a newer schema is refused', async () => {
  const db = await migrated();
  await migrate(db);
  await db.insertInto('schema_migrations').values({ version: 99, applied_at: '' }).execute();
  await expect(migrate(db)).rejects.toThrow('Upgrade Trainplane');
});

test.each([
  ['faulted', 0],
  ['scored', null],
] as const)('the database itself refuses a %s episode with the reward %s', async (status, reward) => {
  const db = await migrated();
  const insert = db.insertInto('episodes').values({
    run_id: 'r',
    seq: 1,
    status,
    reward,
    episode_id: 'e',
    finished: 1,
    undecided: 0,
    unreadable: 0,
    validation: 0,
    cut_off: 0,
    task_index: 0,
    task_id: 't',
    record: '{}',
  });
  await expect(insert.execute()).rejects.toThrow('only_scored_has_reward');
});

test('a value that would abort the driver is an ordinary error', async () => {
  await expect(sql`select ${true}`.execute(await migrated())).rejects.toThrow('A boolean cannot be stored');
});

test('a transaction that finds no room says so, and the next one works', async () => {
  const db = await migrated();
  const write = (text: string) =>
    db
      .transaction()
      .execute((tx) => tx.updateTable('locks').set({ taken_at: text }).where('name', '=', 'queue').execute());
  await sql`pragma max_page_count = 1`.execute(db);
  await expect(write('x'.repeat(1_000_000))).rejects.toSatisfy(isDiskFull);
  await write('now');
});

test("validation that release 0.2.0 stored is taken out of its run's mean", async () => {
  const db = await withTrainingRunAt(3);
  const endings = ['"validation":true,"group":1,', '"validation":true,', '"details":{"validation":true},'];
  for (const [seq, reward] of [1, 1, 0.25].entries()) {
    const record = `{${endings[seq]}"started_at":""}`;
    const row = {
      run_id: 'r',
      seq,
      status: 'scored',
      reward,
      episode_id: seq,
      finished: 1,
      task_index: 0,
      task_id: 't',
      record,
    };
    await db
      .insertInto('episodes')
      .values(row as never)
      .execute();
  }
  await migrate(db);
  expect(await db.selectFrom('runs').selectAll().execute()).toMatchObject([
    { reward_sum: 0.25, validation_scored: 2, validation_sum: 2 },
  ]);
});

test('the generation of a run that is stored already is counted, and its groups can go on', async () => {
  const db = await withTrainingRunAt(10);
  const rollouts = [
    { group_id: 1, reward: 1, completion_tokens: 10 },
    { group_id: 1, reward: 1, completion_tokens: 20 },
    { group_id: 1, reward: 0, completion_tokens: 900, validation: 1 },
    { group_id: 2, reward: 0, completion_tokens: 1 },
    { group_id: 2, reward: 1 },
    { reward: 1 },
    { reward: 1 },
  ];
  const row = { run_id: 'r', status: 'scored', episode_id: 'e', finished: 1, task_index: 0, task_id: 't', record: '' };
  for (const [seq, rollout] of rollouts.entries())
    await db
      .insertInto('episodes')
      .values({ ...row, seq, ...rollout } as never)
      .execute();
  await migrate(db);
  expect(await db.selectFrom('generation_totals').selectAll().execute()).toEqual([
    {
      run_id: 'r',
      environment: '',
      rollouts: 6,
      tokens: 31,
      with_tokens: 3,
      group_count: 2,
      flat_rollouts: 2,
      flat_tokens: 30,
    },
  ]);
  expect(await db.selectFrom('rollout_groups').selectAll().execute()).toMatchObject([
    { group_id: 1, rollouts: 2, tokens: 30, low: 1, high: 1 },
    { group_id: 2, rollouts: 2, tokens: 1, low: 0, high: 1 },
  ]);
});

test.each([
  [null, 1],
  ['2026-03-01T00:00:00.000Z', 1],
  ['2026-01-01T00:00:00.000Z', 0],
])('cut-offs are counted only in a run that can have them: one that ended at %s', async (ended_at, cut_off) => {
  const db = await withTrainingRunAt(16);
  await db.updateTable('schema_migrations').set({ applied_at: '2026-02-01T00:00:00.000Z' }).execute();
  await db.updateTable('runs').set({ ended_at }).execute();
  const row = { run_id: 'r', status: 'scored', episode_id: 'e', finished: 1, task_index: 0, task_id: 't', record: '' };
  await db
    .insertInto('episodes')
    .values([0, 1].map((seq) => ({ ...row, seq, reward: 0, cut_off: seq })) as never)
    .execute();
  await migrate(db);
  expect(await db.selectFrom('runs').select('cut_off').execute()).toEqual([{ cut_off }]);
});
