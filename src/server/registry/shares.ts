import { type Expression, type SqlBool, sql } from 'kysely';
import type { ShareChange, ShareKind, Sharing } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { EVERYONE, requireUser } from '../accounts/users.ts';
import type { Db, UserRow } from '../db/tables.ts';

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

export function visibleRuns(db: Db, user: UserRow) {
  const runs = db.selectFrom('runs').selectAll().where('deleted_at', 'is', null);
  return user.role === 'admin' ? runs : runs.where(visibleTo(user.name, 'run', 'runs'));
}

export function namesSharedWith(db: Db, user: string, kind: ShareKind) {
  return db.selectFrom('shares').select('name').where('kind', '=', kind).where('grantee', 'in', [user, EVERYONE]);
}

export async function granteesOf(db: Db, shared: Shared): Promise<Pick<Sharing, 'shared_with' | 'may_evaluate'>> {
  const rows = await db
    .selectFrom('shares')
    .select(['grantee', 'may_evaluate'])
    .where((row) => row.and({ ...shared }))
    .orderBy('grantee')
    .execute();
  return {
    shared_with: rows.map(({ grantee }) => grantee),
    may_evaluate: rows.filter((row) => row.may_evaluate).map(({ grantee }) => grantee),
  };
}

export async function mayEvaluate(db: Db, user: string, { owner, name }: Omit<Shared, 'kind'>): Promise<boolean> {
  if (user === owner) return true;
  const { may_evaluate } = await granteesOf(db, { kind: 'environment', owner, name });
  return may_evaluate.includes(user) || may_evaluate.includes(EVERYONE);
}

/** Evaluating shows the held-out prompts, and so does all that an evaluation leaves behind. */
export async function requireEvalGrant(db: Db, user: string, { owner, name }: Omit<Shared, 'kind'>): Promise<void> {
  if (await mayEvaluate(db, user, { owner, name })) return;
  throw new TrainplaneError(
    'forbidden',
    `That would show you the held-out tasks of ${owner}/${name}, and you may not evaluate on it. ` +
      `${owner} can allow that with "tp env share ${name} ${user} --grant train+eval".`,
  );
}

export async function changeShares(db: Db, shared: Shared, { add, remove, grant }: ShareChange): Promise<void> {
  if (grant && shared.kind !== 'environment')
    throw new TrainplaneError('invalid_input', 'Only an environment has grants. Leave it out.');
  for (const grantee of [...add, ...remove]) if (grantee !== EVERYONE) await requireUser(db, grantee);
  const may_evaluate = grant === 'train+eval' ? 1 : 0;
  for (const grantee of add) {
    await db
      .insertInto('shares')
      .values({ ...shared, grantee, may_evaluate })
      .onConflict((conflict) =>
        grant
          ? conflict.columns(['kind', 'owner', 'name', 'grantee']).doUpdateSet({ may_evaluate })
          : conflict.doNothing(),
      )
      .execute();
  }
  for (const grantee of remove)
    await db
      .deleteFrom('shares')
      .where((row) => row.and({ ...shared, grantee }))
      .execute();
}
