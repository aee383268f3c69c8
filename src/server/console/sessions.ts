// A browser's sign-in. It hangs on the token that it came from, so it ends when that token is revoked or expires.

import { randomBytes } from 'node:crypto';
import { MAX_CONSOLE_SESSIONS } from '../../contract/limits.ts';
import { acceptCredential, type Credential, hashOf, timeIn } from '../accounts/tokens.ts';
import { now } from '../db/ordering.ts';
import type { Db, Tables } from '../db/tables.ts';

type Kind = Tables['sessions']['kind'];

export const LIFETIME_S: Record<Kind, number> = { ticket: 300, cookie: 7 * 86_400 };

/** Gives the secret. Only its hash is stored. A token with too many sessions loses its oldest. */
export async function openSession(db: Db, kind: Kind, tokenHash: string): Promise<string> {
  const secret = randomBytes(24).toString('hex');
  const expires_at = timeIn(LIFETIME_S[kind]);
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

/** A token that was made for this browser's sign-in goes with it. */
export async function signOut(db: Db, cookie: string): Promise<void> {
  const hash = await closeSession(db, 'cookie', cookie);
  if (hash) await db.deleteFrom('tokens').where('hash', '=', hash).where('origin', '=', 'console').execute();
}

export async function credentialBehindCookie(db: Db, secret: string): Promise<Credential | undefined> {
  const session = await db
    .selectFrom('sessions')
    .select('token_hash')
    .where((row) => row.and({ hash: hashOf(secret), kind: 'cookie' }))
    .where('expires_at', '>', now())
    .executeTakeFirst();
  return session && acceptCredential(db, session.token_hash);
}
