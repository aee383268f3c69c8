import { statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import Database from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { bytesOnDisk } from '../../../test/support/deployment/database.ts';
import { folderOf } from '../../../test/support/files.ts';
import { MIB } from '../../contract/limits.ts';
import { REBUILT_ONLINE_BYTES, rebuild, releaseFreeSpace, spaceOf } from './free-space.ts';
import { openSqlite } from './sqlite.ts';

/** A database of rows of 1 MiB, whose first eight have been deleted. An old one is as release 0.2.0 made it. */
async function afterDeleting({ isOld = false, kept = 2 }) {
  const file = join(folderOf(), 'test.db');
  if (isOld) {
    const old = new Database(file);
    old.exec('pragma journal_mode = wal; create table made (n)');
    old.close();
  }
  const db = openSqlite(file);
  onTestFinished(() => db.destroy());
  await sql`create table notes (n integer, content blob)`.execute(db);
  const numbers = sql`with recursive up (n) as (select 1 union all select n + 1 from up limit ${8 + kept})`;
  await sql`${numbers} insert into notes select n, zeroblob(${sql.lit(MIB)}) from up`.execute(db);
  await sql`delete from notes where n <= 8`.execute(db);
  const expectWhole = async () => {
    expect((await sql`pragma integrity_check`.execute(db)).rows).toEqual([{ integrity_check: 'ok' }]);
    const { rows } = await sql`select sum(length(content)) as bytes from notes`.execute(db);
    expect(rows).toEqual([{ bytes: kept * MIB }]);
  };
  return { db, file, expectWhole };
}

test.for([false, true])('free pages go back to the file system (made by 0.2.0: %s)', async (isOld) => {
  const { db, file, expectWhole } = await afterDeleting({ isOld });
  expect((await spaceOf(db)).canShrink).toBe(!isOld);
  await releaseFreeSpace(db, file);
  expect(bytesOnDisk(file)).toBeLessThan(2.1 * MIB);
  expect(await spaceOf(db)).toMatchObject({ canShrink: true, freeBytes: 0 });
  await expectWhole();
});

test('a backup that is reading keeps its snapshot, and the file shrinks once it is done', async () => {
  const { db, file } = await afterDeleting({});
  const backup = openSqlite(file);
  onTestFinished(() => backup.destroy());
  await backup.transaction().execute(async (tx) => {
    const count = async () => (await sql`select count(*) as notes from notes`.execute(tx)).rows;
    await count();
    await sql`delete from notes`.execute(db);
    await releaseFreeSpace(db, file);
    expect(await count()).toEqual([{ notes: 2 }]);
  });
  await releaseFreeSpace(db, file);
  expect(bytesOnDisk(file)).toBeLessThan(0.1 * MIB);
});

test('a large file of 0.2.0 is rebuilt only when that is asked for', async () => {
  const kept = REBUILT_ONLINE_BYTES / MIB + 1;
  const { db, file, expectWhole } = await afterDeleting({ isOld: true, kept });
  await releaseFreeSpace(db, file);
  expect((await spaceOf(db)).canShrink).toBe(false);
  expect(statSync(file).size).toBeGreaterThan((kept + 7) * MIB);
  await rebuild(db, file);
  expect(bytesOnDisk(file)).toBeLessThan((kept + 1) * MIB);
  expect((await spaceOf(db)).canShrink).toBe(true);
  await expectWhole();
});
