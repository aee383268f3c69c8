// A browser's sign-in. It hangs on the token that it came from, so revoking that token ends it.

import { randomBytes } from 'node:crypto';
import { MAX_CONSOLE_SESSIONS } from '../../contract/limits.ts';
import { hashOf } from '../accounts/tokens.ts';
import { now } from '../db/ordering.ts';
import type { Db, Tables, UserRow } from '../db/tables.ts';

type Kind = Tables['sessions']['kind'];

export const LIFETIME_S: Record<Kind, number> = { ticket: 300, cookie: 7 * 86_400 };

/** Gives the secret. Only its hash is stored. A token with too many sessions loses its oldest. */
export async function openSession(db: Db, kind: Kind, tokenHash: string): Promise<string> {
  const secret = randomBytes(24).toString('hex');
  const expires_at = new Date(Date.now() + LIFETIME_S[kind] * 1000).toISOString();
  await db.deleteFrom('sessions').where('expires_at', '<', now()).execute();
  const ofToken = { kind, token_hash: tokenHash };
  const newest = db
    .selectFrom('sessions')
    .where((row) => row.and(ofToken))
    .select('hash')
    .orderBy('expires_at', 'desc')
    .limit(MAX_CONSOLE_SESSIONS - 1);
  await db
    .deleteFrom('sessions')
    .where((row) => row.and(ofToken))
    .where('hash', 'not in', newest)
    .execute();
  await db
    .insertInto('sessions')
    .values({ hash: hashOf(secret), kind, token_hash: tokenHash, expires_at })
    .execute();
  return secret;
}

/** Gives the hash of the token that it came from, unless it had ended already. */
export async function closeSession(db: Db, kind: Kind, secret: string): Promise<string | undefined> {
  const closed = await db
    .deleteFrom('sessions')
    .where((row) => row.and({ kind, hash: hashOf(secret) }))
    .where('expires_at', '>', now())
    .returning('token_hash')
    .executeTakeFirst();
  return closed?.token_hash;
}

export function userWithCookie(db: Db, secret: string): Promise<UserRow | undefined> {
  return db
    .selectFrom('sessions')
    .innerJoin('tokens', 'tokens.hash', 'sessions.token_hash')
    .innerJoin('users', 'users.name', 'tokens.owner')
    .selectAll('users')
    .where((row) => row.and({ 'sessions.hash': hashOf(secret), 'sessions.kind': 'cookie', 'users.disabled': 0 }))
    .where('sessions.expires_at', '>', now())
    .executeTakeFirst();
}
