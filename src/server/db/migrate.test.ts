import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import { migrate } from './migrate.ts';
import { openSqlite } from './sqlite.ts';

async function migrated() {
  const db = openSqlite(join(folderOf(), 'test.db'));
  onTestFinished(() => db.destroy());
  await migrate(db);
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
