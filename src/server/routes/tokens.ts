import * as z from 'zod';
import { done, name } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/tokens.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { termsUnder } from '../accounts/token-terms.ts';
import { issueToken, listTokens, revokeToken, timeIn } from '../accounts/tokens.ts';
import { requireUser } from '../accounts/users.ts';
import type { UserRow } from '../db/tables.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Services } from '../services/services.ts';

export function tokenRoutes(api: Api, { db, settings }: Services): void {
  const holder = async (caller: UserRow, other = caller.name): Promise<string> => {
    if (other === caller.name || caller.role === 'admin') return (await requireUser(db, other)).name;
    throw new TrainplaneError('forbidden', "Only an administrator may handle another user's tokens.");
  };

  api.get(
    '/api/tokens',
    route('viewer', 'List tokens', { querystring: z.object({ user: name.optional() }) }, z.array(schemas.token)),
    async ({ user, query }) => listTokens(db, await holder(user, query.user)),
  );

  api.post(
    '/api/tokens',
    route('viewer', 'Issue a token', { body: schemas.newToken }, schemas.issuedToken),
    async ({ user, token, body }) => {
      const owner = await holder(user, body.user);
      // A token for another user is an administrator's own decision, and may outlast their sign-in.
      const terms =
        owner === user.name
          ? termsUnder(token, body.expires_in, (await settings.lastGood()).oidc?.max_token_lifetime)
          : { expires_at: body.expires_in ? timeIn(body.expires_in) : null };
      const issued = await issueToken(db, owner, body.label, terms);
      const detail = `issued to ${owner}${issued.expires_at ? `, until ${issued.expires_at}` : ''}`;
      await audit(db, user.name, { action: 'token', subject: issued.id, detail });
      return issued;
    },
  );

  api.delete(
    '/api/tokens/:id',
    route('viewer', 'Revoke a token', { params: z.object({ id: z.string() }) }, done),
    async ({ user, params }) => {
      await revokeToken(db, user, params.id);
      await audit(db, user.name, { action: 'token', subject: params.id, detail: 'revoked' });
      return OK;
    },
  );
}
