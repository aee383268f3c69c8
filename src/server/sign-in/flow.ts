// A browser's trip to the provider and back. Its state is in the database, so that any replica can finish it.
import { randomBytes } from 'node:crypto';
import type { Arrival, Departure } from '../../contract/api/sign-in.ts';
import { CALLBACK_PAGE } from '../../contract/console-path.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { forgetOldSignIns, hashOf, randomToken, storeToken, timeIn } from '../accounts/tokens.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { BrowserSignInRow } from '../db/sign-in-tables.ts';
import type { Db } from '../db/tables.ts';
import type { OidcSettings } from '../settings/oidc.ts';
import { admit } from './admit.ts';
import type { Claims } from './claims.ts';
import { dropStale, PENDING_LIFETIME_S } from './pending.ts';
import { authorizationUrl, claimsFor, issuerOf } from './provider.ts';
import type { Refusals } from './refusals.ts';
import { requireWaiting, settleTerminal, terminalWithCode } from './terminals.ts';

type Finished = Arrival & { tokenHash: string };

/** `secret` is for a cookie, without which the provider's answer is worth nothing. */
export async function beginSignIn(db: Db, oidc: OidcSettings, origin: string, { return_to = '/', code }: Departure) {
  const random = () => randomBytes(32).toString('base64url');
  const secret = random();
  const pending: BrowserSignInRow = {
    hash: hashOf(secret),
    state: random(),
    nonce: random(),
    verifier: random(),
    redirect_uri: origin + CALLBACK_PAGE,
    return_to: ownPage(return_to, origin),
    terminal: code === undefined ? null : (await terminalWithCode(db, code)).hash,
    expires_at: timeIn(PENDING_LIFETIME_S),
  };
  const url = await authorizationUrl(oidc, pending);
  await dropStale(db, 'browser_sign_ins');
  await db.insertInto('browser_sign_ins').values(pending).execute();
  return { url, secret, state: pending.state };
}

export async function finishSignIn(
  db: Db,
  oidc: OidcSettings,
  refusals: Refusals,
  answer: { query: string; state: string; secret: string },
): Promise<Finished> {
  let pending: BrowserSignInRow | undefined;
  let claims: Claims | undefined;
  try {
    pending = await takePending(db, answer.state, answer.secret);
    claims = await claimsFor(oidc, pending, answer.query);
    return await letIn(db, oidc, pending, claims);
  } catch (error) {
    if (!(error instanceof TrainplaneError)) throw error;
    await refusals.record(oidc, error.message, claims);
    if (pending?.terminal) await settleTerminal(db, pending.terminal, { state: 'refused', reason: error.message });
    throw error;
  }
}

/** An answer that reaches the wrong browser ends the sign-in, so that whoever began it cannot use that answer later. */
async function takePending(db: Db, state: string, secret: string): Promise<BrowserSignInRow> {
  const pending = await db
    .deleteFrom('browser_sign_ins')
    .where('state', '=', state)
    .where('expires_at', '>', now())
    .returningAll()
    .executeTakeFirst();
  if (pending?.hash === hashOf(secret)) return pending;
  throw new TrainplaneError(
    'forbidden',
    'This sign-in was not begun in this browser, was finished already, or took over ten minutes. Sign in again.',
  );
}

/** The token is stored under the lock on users, so a user who is being disabled cannot be left with one. */
async function letIn(db: Db, oidc: OidcSettings, pending: BrowserSignInRow, claims: Claims): Promise<Finished> {
  const result = await exclusively(db, 'users', async (tx) => {
    const terminal = pending.terminal ? await requireWaiting(tx, 'hash', pending.terminal) : undefined;
    const admission = await admit(tx, claims, oidc);
    if ('refusal' in admission) return admission.refusal;
    const { user, notes } = admission;
    // Nobody holds the token behind a console's sign-in. Only its cookie hangs on it.
    const hash = terminal?.hash ?? hashOf(randomToken('user'));
    await forgetOldSignIns(tx, user);
    const { id, label, expires_at } = await storeToken(tx, {
      owner: user,
      hash,
      label: terminal?.label ?? 'console sign-in',
      origin: terminal ? 'terminal' : 'console',
      expires_at: timeIn(oidc.token_lifetime),
    });
    if (terminal) await settleTerminal(tx, hash, { state: 'approved', expires_at, notes });
    const detail = [`${label}, as "${claims.sub}" of ${issuerOf(oidc)}, with the token ${id}.`, ...notes].join(' ');
    await audit(tx, user, { action: 'sign-in', subject: user, detail });
    return { user, notes, return_to: pending.return_to, is_terminal: Boolean(terminal), tokenHash: hash };
  });
  if (result instanceof TrainplaneError) throw result;
  return result;
}

/** A path that a browser cannot read as another site's address. */
function ownPage(asked: string, origin: string): string {
  const url = URL.canParse(asked, origin) ? new URL(asked, origin) : undefined;
  const isOwn = url?.origin === origin && /^\/(?!\/|sign-in\/)/.test(url.pathname);
  return isOwn ? url.pathname + url.search + url.hash : '/';
}
