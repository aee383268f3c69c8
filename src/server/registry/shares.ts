import { type Expression, type SqlBool, sql } from 'kysely';
import type { ShareKind } from '../../contract/api/registry.ts';
import { EVERYONE, requireUser } from '../accounts/users.ts';
import type { Db } from '../db/tables.ts';

export interface Shared {
  kind: ShareKind;
  owner: string;
  name: string;
}

const NAME_COLUMN = { artifacts: 'name', volumes: 'name', runs: 'id' } as const;

/** The one access rule, as a condition on a table's rows: they are the user's own, or shared with the user. */
export function visibleTo(user: string, kind: ShareKind, table: keyof typeof NAME_COLUMN): Expression<SqlBool> {
  const [owner, name] = [sql.ref(`${table}.owner`), sql.ref(`${table}.${NAME_COLUMN[table]}`)];
  return sql`(${owner} = ${user} or exists (
    select 1 from shares
    where shares.kind = ${kind} and shares.owner = ${owner} and shares.name = ${name}
      and shares.grantee in (${user}, ${EVERYONE})
  ))`;
}

export async function granteesOf(db: Db, shared: Shared): Promise<string[]> {
  const rows = await db
    .selectFrom('shares')
    .select('grantee')
    .where((row) => row.and({ ...shared }))
    .orderBy('grantee')
    .execute();
  return rows.map(({ grantee }) => grantee);
}

export async function changeShares(
  db: Db,
  shared: Shared,
  { add, remove }: { add: string[]; remove: string[] },
): Promise<void> {
  for (const grantee of [...add, ...remove]) if (grantee !== EVERYONE) await requireUser(db, grantee);
  for (const grantee of add) {
    await db
      .insertInto('shares')
      .values({ ...shared, grantee })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  for (const grantee of remove)
    await db
      .deleteFrom('shares')
      .where((row) => row.and({ ...shared, grantee }))
      .execute();
}
