import * as z from 'zod';
import { done, name } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/tokens.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { issueToken, listTokens, revokeToken } from '../accounts/tokens.ts';
import { requireUser } from '../accounts/users.ts';
import type { UserRow } from '../db/tables.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Services } from '../services/services.ts';

export function tokenRoutes(api: Api, { db }: Services): void {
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
    async ({ user, body }) => {
      const issued = await issueToken(db, await holder(user, body.user), body.label);
      await audit(db, user.name, { action: 'token', subject: issued.id, detail: `issued to ${issued.user}` });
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
