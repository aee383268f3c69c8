import type { Role, User, UserChange } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';
import { changedQuota, quotaOf } from './quotas.ts';

/** What a share names in place of a user, so no user may have it. */
export const EVERYONE = 'everyone';

/** Users and groups share one set of names. False if this one is taken. */
export async function insertOwner(db: Db, owner: Pick<UserRow, 'name' | 'kind' | 'role'>): Promise<boolean> {
  if (owner.name === EVERYONE)
    throw new TrainplaneError('invalid_input', `"${EVERYONE}" is reserved. Choose another name.`);
  const { numInsertedOrUpdatedRows: inserted } = await db
    .insertInto('users')
    .values({ ...owner, disabled: 0, quota: '{}', created_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirst();
  return Boolean(inserted);
}

export async function addUser(db: Db, name: string, role: Role): Promise<void> {
  if (await insertOwner(db, { name, kind: 'user', role })) return;
  if ((await requireOwner(db, name)).kind === 'group')
    throw new TrainplaneError(
      'already_exists',
      `${name} is a group, and a user needs a name of their own. Choose another.`,
    );
  throw new TrainplaneError(
    'already_exists',
    `The user ${name} exists. For a new token, run "tp token create --user ${name}".`,
  );
}

export function listUsers(db: Db): Promise<UserRow[]> {
  return db.selectFrom('users').selectAll().where('kind', '=', 'user').orderBy('created_at').orderBy('name').execute();
}

export async function requireUser(db: Db, name: string): Promise<UserRow> {
  const user = await findOwner(db, name);
  if (user?.kind === 'user') return user;
  const advice = user
    ? 'That is a group. Name one of its members.'
    : 'An administrator adds one with "tp admin user-add".';
  throw new TrainplaneError('not_found', `There is no user "${name}". ${advice}`);
}

/** A user or a group. */
export async function requireOwner(db: Db, name: string): Promise<UserRow> {
  const owner = await findOwner(db, name);
  if (owner) return owner;
  throw new TrainplaneError(
    'not_found',
    `There is no user "${name}", and no such group. An administrator adds one with "tp admin user-add" or "tp admin group-add".`,
  );
}

/** A group has a quota too, and nothing else that this changes. */
export function changeUser(db: Db, name: string, change: UserChange): Promise<UserRow> {
  return exclusively(db, 'users', async (tx) => {
    const isOnlyQuota = change.role === undefined && change.disabled === undefined;
    const user = await (isOnlyQuota ? requireOwner : requireUser)(tx, name);
    const changed: UserRow = {
      ...user,
      role: change.role ?? user.role,
      disabled: (change.disabled ?? user.disabled) ? 1 : 0,
      quota: changedQuota(user, change.quota),
    };
    await tx.updateTable('users').set(changed).where('name', '=', name).execute();
    // This happens on enabling too, since release 0.2.0 kept a disabled user's tokens.
    if (changed.disabled !== user.disabled)
      for (const table of ['tokens', 'webhooks'] as const)
        await tx.deleteFrom(table).where('owner', '=', name).execute();
    if ((await listUsers(tx)).some(isActiveAdmin)) return changed;
    throw new TrainplaneError('wrong_state', `${name} is the last administrator. Make another user one first.`);
  });
}

export function isActiveAdmin({ role, disabled }: UserRow): boolean {
  return role === 'admin' && !disabled;
}

export function userView(user: UserRow, settings: Settings): User {
  return { ...user, disabled: Boolean(user.disabled), quota: quotaOf(user, settings) };
}

function findOwner(db: Db, name: string): Promise<UserRow | undefined> {
  return db.selectFrom('users').selectAll().where('name', '=', name).executeTakeFirst();
}
