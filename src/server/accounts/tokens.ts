import { createHash, randomBytes } from 'node:crypto';
import type { IssuedToken, Token } from '../../contract/api/tokens.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { now } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';

const PREFIX = { user: 'tpu', job: 'tpj', judge: 'tpg', runner: 'tpr' };

export function randomToken(holder: keyof typeof PREFIX): string {
  return `${PREFIX[holder]}_${randomBytes(24).toString('hex')}`;
}

/** Tokens are random and long, so a fast hash protects them as well as a slow one would. */
export function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export async function issueToken(db: Db, user: string, label: string): Promise<IssuedToken> {
  const token = randomToken('user');
  const row = { id: randomBytes(6).toString('hex'), label, created_at: now() };
  await db
    .insertInto('tokens')
    .values({ ...row, owner: user, hash: hashOf(token) })
    .execute();
  return { ...row, user, token };
}

export function userWithToken(db: Db, token: string): Promise<UserRow | undefined> {
  return db
    .selectFrom('tokens')
    .innerJoin('users', 'users.name', 'tokens.owner')
    .selectAll('users')
    .where('tokens.hash', '=', hashOf(token))
    .where('users.disabled', '=', 0)
    .executeTakeFirst();
}

export function listTokens(db: Db, user: string): Promise<Token[]> {
  return db
    .selectFrom('tokens')
    .select(['id', 'owner as user', 'label', 'created_at'])
    .where('owner', '=', user)
    .orderBy('created_at')
    .execute();
}

export async function revokeToken(db: Db, caller: UserRow, id: string): Promise<void> {
  const { numDeletedRows } = await db
    .deleteFrom('tokens')
    .where('id', '=', id)
    .$if(caller.role !== 'admin', (query) => query.where('owner', '=', caller.name))
    .executeTakeFirst();
  if (!numDeletedRows) throw new TrainplaneError('not_found', `You have no token "${id}". "tp token ls" lists them.`);
}
