import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { IssuedToken, Token } from '../../contract/api/tokens.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { now } from '../db/ordering.ts';
import type { TokenRow } from '../db/sign-in-tables.ts';
import type { Db, UserRow } from '../db/tables.ts';

const PREFIX = { user: 'tpu', job: 'tpj', judge: 'tpg', runner: 'tpr' };
const USE_NOTED_EVERY_S = 300;
/** For this long, a sign-in's token is still told that it expired. */
const EXPIRED_SIGN_INS_KEPT_S = 30 * 86_400;

export type Terms = Partial<Pick<TokenRow, 'expires_at' | 'origin'>>;

export interface Credential {
  user: UserRow;
  token: TokenRow;
}

/** The tokens whose use was written lately, or could not be. */
const noted = new LRUCache<string, true>({ max: 10_000, ttl: USE_NOTED_EVERY_S * 1000 });

export function randomToken(holder: keyof typeof PREFIX): string {
  return `${PREFIX[holder]}_${randomBytes(24).toString('hex')}`;
}

/** Tokens are random and long, so a fast hash protects them as well as a slow one would. */
export function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export function timeIn(seconds: number): string {
  return new Date(Date.now() + seconds * 1000).toISOString();
}

export async function issueToken(db: Db, user: string, label: string, terms: Terms = {}): Promise<IssuedToken> {
  const token = randomToken('user');
  return { ...(await storeToken(db, { ...terms, owner: user, label, hash: hashOf(token) })), token };
}

export async function storeToken(db: Db, given: Terms & Pick<TokenRow, 'owner' | 'label' | 'hash'>): Promise<Token> {
  const { expires_at = null, origin = null } = given;
  const id = randomBytes(6).toString('hex');
  const row = { ...given, id, created_at: now(), expires_at, last_used_at: null, origin };
  await db.insertInto('tokens').values(row).execute();
  return tokenView(row);
}

/** The token with this hash, expired or not, unless its user is disabled. */
export async function findCredential(db: Db, hash: string): Promise<Credential | undefined> {
  const found = await db
    .selectFrom('tokens')
    .innerJoin('users', 'users.name', 'tokens.owner')
    .selectAll('users')
    .select(['id', 'label', 'tokens.created_at as issued_at', 'expires_at', 'last_used_at', 'origin'])
    .where('tokens.hash', '=', hash)
    .where('users.disabled', '=', 0)
    .executeTakeFirst();
  if (!found) return undefined;
  const { id, label, issued_at, expires_at, last_used_at, origin, ...user } = found;
  return {
    user,
    token: { id, owner: user.name, hash, label, created_at: issued_at, expires_at, last_used_at, origin },
  };
}

/** As `findCredential`, for a request: it refuses a token that has expired, and notes the use of one that has not. */
export async function acceptCredential(db: Db, hash: string): Promise<Credential | undefined> {
  const credential = await findCredential(db, hash);
  if (!credential) return undefined;
  const { expires_at, origin, owner } = credential.token;
  if (expires_at && expires_at <= now()) {
    const advice =
      origin === 'console' || origin === 'terminal'
        ? 'Run "tp login" to sign in again.'
        : `Run "tp login", or set TUNEPLANE_TOKEN, with a new one. An administrator issues it with "tp token create --user ${owner}".`;
    throw new TrainplaneError('unauthenticated', `The token expired at ${expires_at}. ${advice}`);
  }
  await noteUse(db, credential.token);
  return credential;
}

export async function listTokens(db: Db, user: string): Promise<Token[]> {
  const rows = await db.selectFrom('tokens').selectAll().where('owner', '=', user).orderBy('created_at').execute();
  return rows.map(tokenView);
}

/** Each sign-in adds a token, so a year of them would bury the others in `tp token ls`. */
export async function forgetOldSignIns(db: Db, user: string): Promise<void> {
  await db
    .deleteFrom('tokens')
    .where('owner', '=', user)
    .where('origin', 'in', ['console', 'terminal'])
    .where('expires_at', '<', timeIn(-EXPIRED_SIGN_INS_KEPT_S))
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

async function noteUse(db: Db, { id, last_used_at }: TokenRow): Promise<void> {
  if (noted.has(id) || (last_used_at ?? '') > timeIn(-USE_NOTED_EVERY_S)) return;
  noted.set(id, true);
  // A disk that is full must not stop anyone from reading, or from deleting runs to make room.
  await db
    .updateTable('tokens')
    .set({ last_used_at: now() })
    .where('id', '=', id)
    .execute()
    .catch(() => {});
}

function tokenView({ id, owner, label, created_at, expires_at, last_used_at }: TokenRow): Token {
  return { id, user: owner, label, created_at, expires_at, last_used_at };
}
