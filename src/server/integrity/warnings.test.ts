import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { openSqlite } from '../db/sqlite.ts';
import type { UserRow } from '../db/tables.ts';
import { evaluationsOf } from './warnings.ts';

test('only the evaluations that a user may see bear on their warnings', async () => {
  const db = openSqlite(join(folderOf(), 'test.db'));
  onTestFinished(() => db.destroy());
  await sql`create table runs as
    select column1 as id, column2 as owner, 'eval' as operation, '["checkpoint"]' as spec, null as deleted_at
    from (values ('own', 'bob'), ('shared', 'ann'), ('private', 'ann'))`.execute(db);
  await sql`create table shares as select 'run' as kind, 'ann' as owner, 'shared' as name, 'bob' as grantee`.execute(
    db,
  );
  await sql`create table group_members (group_name text, member text)`.execute(db);
  const seen = await evaluationsOf(db, { name: 'bob' } as UserRow, 'checkpoint');
  expect(seen.map(({ id }) => id)).toEqual(['own', 'shared']);
});
