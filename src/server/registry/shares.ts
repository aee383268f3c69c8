import { type Expression, type SqlBool, sql } from 'kysely';
import type { ShareChange, ShareKind, Shares, Sharing } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { parseReference } from '../../contract/reference.ts';
import { actsFor, groupsOf, ownersFor } from '../accounts/groups.ts';
import { HeldOutRefusal } from '../accounts/refusals.ts';
import { EVERYONE, requireOwner } from '../accounts/users.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { currentName } from './former-names.ts';
import { formerSharesOf, narrowFormerShares, rowsNamed } from './removed.ts';

export interface Shared {
  kind: ShareKind;
  owner: string;
  name: string;
  /** A removed version may have shares of its own. For a volume, it is the time at which it got some content. */
  version?: string;
}

const NAME_COLUMN = { artifacts: 'name', volumes: 'name', runs: 'id' } as const;

/** The one access rule, as a condition on a table's rows: the user or one of their groups owns them, or has a share. */
export function visibleTo(user: string, kind: ShareKind, table: keyof typeof NAME_COLUMN): Expression<SqlBool> {
  const [owner, name] = [sql.ref(`${table}.owner`), sql.ref(`${table}.${NAME_COLUMN[table]}`)];
  return sql`(${owner} = ${user} or ${owner} in ${groupNames(user)} or exists (
    select 1 from shares
    where shares.kind = ${kind} and shares.owner = ${owner} and shares.name = ${name}
      and ${reaches(user)}
  ))`;
}

const groupNames = (user: string) => sql`(select group_name from group_members where member = ${user})`;

const reaches = (user: string) =>
  sql<SqlBool>`(shares.grantee in (${user}, ${EVERYONE}) or shares.grantee in ${groupNames(user)})`;

export function visibleRuns(db: Db, user: UserRow) {
  const runs = db.selectFrom('runs').selectAll().where('deleted_at', 'is', null);
  return user.role === 'admin' ? runs : runs.where(visibleTo(user.name, 'run', 'runs'));
}

export function namesSharedWith(db: Db, user: string, kind: ShareKind) {
  return db.selectFrom('shares').select('name').where('kind', '=', kind).where(reaches(user));
}

export async function granteesOf(db: Db, shared: Shared): Promise<Pick<Sharing, 'shared_with' | 'may_evaluate'>> {
  const { kind, owner, name } = shared;
  const rows =
    (await formerSharesOf(db, shared)) ??
    (await db
      .selectFrom('shares')
      .select(['grantee', 'may_evaluate'])
      .where((row) => row.and({ kind, owner, name }))
      .orderBy('grantee')
      .execute());
  return {
    shared_with: rows.map(({ grantee }) => grantee),
    may_evaluate: rows.filter((row) => row.may_evaluate).map(({ grantee }) => grantee),
  };
}

/** For the owner: who has a share, and what each of them can really do. */
export async function sharesOf(db: Db, shared: Shared): Promise<Omit<Shares, 'ref'>> {
  const grantees = await granteesOf(db, shared);
  const { shared_with, may_evaluate } = grantees;
  const evaluates_as: Shares['evaluates_as'] = [];
  for (const grantee of shared.kind === 'environment' ? shared_with : []) {
    const names = [EVERYONE, ...(await groupsOf(db, grantee))];
    const through = names.find((name) => name === shared.owner || may_evaluate.includes(name));
    if (through && !may_evaluate.includes(grantee)) evaluates_as.push({ grantee, through });
  }
  return { ...grantees, evaluates_as };
}

export async function mayEvaluate(
  db: Db,
  user: string,
  { owner, name, version }: Omit<Shared, 'kind'>,
): Promise<boolean> {
  const environment = await currentName(db, { kind: 'environment' as const, owner, name, version });
  const names = [...(await ownersFor(db, user)), EVERYONE];
  if (names.includes(environment.owner)) return true;
  return (await granteesOf(db, environment)).may_evaluate.some((grantee) => names.includes(grantee));
}

/** Evaluating shows the held-out prompts, and so does all that an evaluation leaves behind. */
export async function requireEvalGrant(db: Db, user: string, environment: Omit<Shared, 'kind'>): Promise<void> {
  if (await mayEvaluate(db, user, environment)) return;
  const { owner, name } = await currentName(db, { ...environment, kind: 'environment' });
  const isGroup = (await requireOwner(db, owner)).kind === 'group';
  const [sharer, ref] = isGroup ? [`A member of ${owner}`, `${owner}/${name}`] : [owner, name];
  throw new HeldOutRefusal(
    `${owner}/${name}`,
    `That would show you the held-out tasks of ${owner}/${name}, and you may not evaluate on it. ` +
      `${sharer} can allow that with "tp env share ${ref} ${user} --grant train+eval".`,
  );
}

/** The user's removed thing, if the change only revokes. Its shares still decide who reads its past runs. */
export async function removedToRevoke(
  db: Db,
  user: string,
  { kind, ref, add }: ShareChange,
): Promise<Shared | undefined> {
  if (kind === 'run' || add.length > 0) return undefined;
  const { owner: named = user, name, version } = parseReference(ref);
  const { owner } = await currentName(db, { kind, owner: named, name });
  if (!(await actsFor(db, user, owner))) return undefined;
  const rows = await rowsNamed(db, { kind, owner, name, version });
  return rows.some(({ removed_at }) => removed_at) ? { kind, owner, name } : undefined;
}

export async function changeShares(db: Db, shared: Shared, change: ShareChange): Promise<void> {
  const { add, remove, grant } = change;
  if (grant && shared.kind !== 'environment')
    throw new TrainplaneError('invalid_input', 'Only an environment has grants. Leave it out.');
  for (const grantee of [...add, ...remove]) if (grantee !== EVERYONE) await requireOwner(db, grantee);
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
  await narrowFormerShares(db, shared, change);
}
