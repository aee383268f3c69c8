import { TrainplaneError } from '../../contract/errors.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { insertOwner, requireOwner } from './users.ts';

export function listGroups(db: Db): Promise<UserRow[]> {
  return db.selectFrom('users').selectAll().where('kind', '=', 'group').orderBy('name').execute();
}

export async function groupsOf(db: Db, user: string): Promise<string[]> {
  const rows = await db
    .selectFrom('group_members')
    .select('group_name')
    .where('member', '=', user)
    .orderBy('group_name')
    .execute();
  return rows.map(({ group_name }) => group_name);
}

/** The names that the user acts under: their own, and those of their groups. */
export async function ownersFor(db: Db, user: string): Promise<string[]> {
  return [user, ...(await groupsOf(db, user))];
}

/** Each member of a group has an owner's rights over what the group owns. */
export async function actsFor(db: Db, user: string, owner: string): Promise<boolean> {
  return user === owner || (await groupsOf(db, user)).includes(owner);
}

/** The owner that a request names, which is the caller unless it is one of their groups. */
export async function requireActsFor(db: Db, user: string, owner: string = user): Promise<string> {
  if (await actsFor(db, user, owner)) return owner;
  throw new TrainplaneError(
    'forbidden',
    `You can act only as ${(await ownersFor(db, user)).join(' or ')}, and not as ${owner}. ` +
      `If that is a group, an administrator can add you with "tp admin group-add ${owner} ${user}".`,
  );
}

/** Makes the group unless it exists, and says whether it did. */
export async function ensureGroup(db: Db, name: string): Promise<boolean> {
  if (await insertOwner(db, { name, kind: 'group', role: 'viewer' })) return true;
  if ((await requireOwner(db, name)).kind === 'group') return false;
  throw new TrainplaneError(
    'already_exists',
    `${name} is a user, and a group needs a name of its own. Choose another.`,
  );
}
