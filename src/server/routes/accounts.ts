import * as z from 'zod';
import * as schemas from '../../contract/api/accounts.ts';
import { done, name, variableName } from '../../contract/api/common.ts';
import { issuedToken } from '../../contract/api/tokens.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit, readAudit } from '../accounts/audit.ts';
import { groupsOf, requireActsFor } from '../accounts/groups.ts';
import { requireKnownProfiles } from '../accounts/quotas.ts';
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
      groups: await groupsOf(db, user.name),
    }),
  );

  api.get('/api/users', route('admin', 'List users, with their usage', {}, z.array(schemas.account)), async () => {
    const current = await settings.lastGood();
    const at = Date.now();
    const holdings = await loadHoldings(db, at);
    return Promise.all(
      (await listUsers(db)).map(async (user) => ({
        ...userView(user, current),
        usage: commitmentOf(holdings, user.name, at),
        groups: await groupsOf(db, user.name),
      })),
    );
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
      requireKnownProfiles(body.quota, await settings.lastGood());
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
  const querystring = schemas.ownerQuery;
  const record = (actor: string, owner: string, name: string, detail: string) =>
    audit(db, actor, { action: 'secret', subject: owner === actor ? name : `${owner}/${name}`, detail });

  api.get(
    '/api/secrets',
    route('viewer', "List the names of the caller's secrets, or a group's", { querystring }, z.array(schemas.secret)),
    async ({ user, query }) => listSecrets(db, await requireActsFor(db, user.name, query.owner)),
  );

  api.put(
    '/api/secrets/:name',
    route('operator', 'Store a secret', { params, querystring, body: schemas.secretValue }, schemas.secret),
    async ({ user, params: { name }, query, body }) => {
      const owner = await requireActsFor(db, user.name, query.owner);
      const secret = await setSecret(services, owner, name, body.value);
      await record(user.name, owner, name, 'set');
      return secret;
    },
  );

  api.delete(
    '/api/secrets/:name',
    route('viewer', 'Remove a secret', { params, querystring }, done),
    async ({ user, params: { name }, query }) => {
      const owner = await requireActsFor(db, user.name, query.owner);
      if (owner !== user.name && user.role === 'viewer')
        throw new TrainplaneError('forbidden', `A viewer cannot change the secrets of ${owner}. Ask another member.`);
      await removeSecret(db, owner, name);
      await record(user.name, owner, name, 'removed');
      return OK;
    },
  );
}
