// How long a new token may last. A token that could issue a longer-lived one would in effect never expire.
import { TrainplaneError } from '../../contract/errors.ts';
import type { TokenRow } from '../db/sign-in-tables.ts';
import { type Terms, timeIn } from './tokens.ts';

/** For a token that a user issues to themselves with `parent`. `allowance` is `oidc.max_token_lifetime`. */
export function termsUnder(parent: TokenRow, seconds: number | undefined, allowance: number | undefined): Terms {
  const asked = seconds === undefined ? null : timeIn(seconds);
  if (!parent.expires_at) return { expires_at: asked };
  // Only a sign-in's own token has the allowance, or each token could renew it with the next.
  const allowed = parent.origin === 'terminal' ? timeIn(allowance ?? 0) : undefined;
  const limit = allowed && allowed > parent.expires_at ? allowed : parent.expires_at;
  if (!asked || asked <= limit) return { expires_at: asked ?? limit, origin: parent.origin && 'derived' };
  const other = parent.origin ? ', or to raise oidc.max_token_lifetime in server.yaml' : '';
  throw new TrainplaneError(
    'forbidden',
    `The token that you are using can issue none that lasts past ${limit}. Ask for less, or ask an administrator to run "tp token create --user ${parent.owner}"${other}.`,
  );
}
