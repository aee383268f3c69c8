import * as z from 'zod';
import * as schemas from '../../contract/api/accounts.ts';
import { done, name, variableName } from '../../contract/api/common.ts';
import { issuedToken } from '../../contract/api/tokens.ts';
import { audit, readAudit } from '../accounts/audit.ts';
import { listSecrets, removeSecret, setSecret } from '../accounts/secrets.ts';
import { issueToken } from '../accounts/tokens.ts';
import { addUser, changeUser, listUsers, userView } from '../accounts/users.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Supervisor } from '../queue/supervisor.ts';
import { commitmentOf, loadHoldings, usageOf } from '../queue/usage.ts';
import type { Services } from '../services/services.ts';

export function accountRoutes(api: Api, services: Services, supervisor: Supervisor): void {
  userRoutes(api, services, supervisor);
  secretRoutes(api, services);
}

function userRoutes(api: Api, { db, settings }: Services, supervisor: Supervisor): void {
  api.get(
    '/api/me',
    route('viewer', "The caller's account, quota and usage", {}, schemas.account),
    async ({ user }) => ({
      ...userView(user, await settings.lastGood()),
      usage: await usageOf(db, user.name),
    }),
  );

  api.get('/api/users', route('admin', 'List users, with their usage', {}, z.array(schemas.account)), async () => {
    const current = await settings.lastGood();
    const at = Date.now();
    const holdings = await loadHoldings(db, at);
    return (await listUsers(db)).map((user) => ({
      ...userView(user, current),
      usage: commitmentOf(holdings, user.name, at),
    }));
  });

  api.post(
    '/api/users',
    route('admin', 'Add a user, with a first token', { body: schemas.newUser }, issuedToken),
    ({ user, body }) =>
      db.transaction().execute(async (tx) => {
        await addUser(tx, body.name, body.role);
        await audit(tx, user.name, { action: 'user', subject: body.name, detail: `added as ${body.role}` });
        return issueToken(tx, body.name, 'first');
      }),
  );

  api.patch(
    '/api/users/:name',
    route(
      'admin',
      "Change a user's role or quota, or disable them",
      { params: z.object({ name }), body: schemas.userChange },
      schemas.user,
    ),
    async ({ user, params, body }) => {
      const changed = await changeUser(db, params.name, body);
      await audit(db, user.name, { action: 'user', subject: params.name, detail: JSON.stringify(body) });
      await supervisor.catchUp();
      return userView(changed, await settings.lastGood());
    },
  );

  api.get(
    '/api/audit',
    route('admin', 'Read the audit log', { querystring: schemas.auditQuery }, z.array(schemas.auditEntry)),
    ({ query }) => readAudit(db, query),
  );
}

function secretRoutes(api: Api, services: Services): void {
  const { db } = services;
  const params = z.object({ name: variableName });

  api.get(
    '/api/secrets',
    route('viewer', "List the names of the caller's secrets", {}, z.array(schemas.secret)),
    ({ user }) => listSecrets(db, user.name),
  );

  api.put(
    '/api/secrets/:name',
    route('operator', 'Store a secret', { params, body: schemas.secretValue }, schemas.secret),
    async (request) => {
      const secret = await setSecret(services, request.user.name, request.params.name, request.body.value);
      await audit(db, request.user.name, { action: 'secret', subject: secret.name, detail: 'set' });
      return secret;
    },
  );

  api.delete('/api/secrets/:name', route('viewer', 'Remove a secret', { params }, done), async (request) => {
    await removeSecret(db, request.user.name, request.params.name);
    await audit(db, request.user.name, { action: 'secret', subject: request.params.name, detail: 'removed' });
    return OK;
  });
}
