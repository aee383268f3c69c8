// A person is known by their issuer and subject. Their name and their email can change, or be chosen by someone else.
import type { Identity } from '../../contract/api/sign-in.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { requireUser } from '../accounts/users.ts';
import { now } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { setMemberships } from './memberships.ts';

export function listIdentities(db: Db): Promise<Identity[]> {
  return db
    .selectFrom('identities')
    .select(['owner as user', 'issuer', 'subject', 'created_at'])
    .orderBy('owner')
    .orderBy('issuer')
    .execute();
}

export function userWithIdentity(db: Db, issuer: string, subject: string): Promise<UserRow | undefined> {
  return db
    .selectFrom('identities')
    .innerJoin('users', 'users.name', 'identities.owner')
    .selectAll('users')
    .where((row) => row.and({ issuer, subject }))
    .executeTakeFirst();
}

/** Call it under the lock on users. */
export async function linkIdentity(tx: Db, user: string, issuer: string, subject: string): Promise<Identity> {
  await requireUser(tx, user);
  const taken = (await listIdentities(tx)).find(
    (one) => one.issuer === issuer && (one.user === user || one.subject === subject),
  );
  if (taken?.user === user && taken.subject === subject) return taken;
  if (taken) {
    throw new TrainplaneError(
      'already_exists',
      `${taken.user} is linked to the subject "${taken.subject}". Run "tp admin identity unlink ${taken.user}" first.`,
    );
  }
  const identity = { issuer, subject, created_at: now() };
  await tx
    .insertInto('identities')
    .values({ ...identity, owner: user })
    .execute();
  return { ...identity, user };
}

export async function unlinkIdentities(tx: Db, user: string): Promise<void> {
  const { numDeletedRows } = await tx.deleteFrom('identities').where('owner', '=', user).executeTakeFirst();
  if (!numDeletedRows)
    throw new TrainplaneError('not_found', `${user} is not linked. "tp admin identity ls" lists those who are.`);
  await withdrawAccess(tx, user);
}

/** Ends all that the user has on the provider's word. */
export async function withdrawAccess(tx: Db, user: string): Promise<void> {
  await tx.deleteFrom('tokens').where('owner', '=', user).where('origin', 'is not', null).execute();
  await setMemberships(tx, user, new Set());
}
