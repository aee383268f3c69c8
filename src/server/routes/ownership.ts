import * as z from 'zod';
import { name } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/ownership.ts';
import { groupsOf, listGroups } from '../accounts/groups.ts';
import { changeMembers, groupView } from '../accounts/members.ts';
import { requireOwner } from '../accounts/users.ts';
import { type Api, route } from '../http/api.ts';
import { belongingsOf } from '../ownership/belongings.ts';
import { transferAll } from '../ownership/transfer.ts';
import { commitmentOf, loadHoldings } from '../queue/usage.ts';
import type { Services } from '../services/services.ts';

const params = z.object({ name });

export function ownershipRoutes(api: Api, { db, settings }: Services): void {
  api.get(
    '/api/groups',
    route('viewer', "List the caller's groups, or all of them for an administrator", {}, z.array(schemas.group)),
    async ({ user }) => {
      const [current, own] = [await settings.lastGood(), await groupsOf(db, user.name)];
      const groups = (await listGroups(db)).filter((group) => user.role === 'admin' || own.includes(group.name));
      const at = Date.now();
      const holdings = await loadHoldings(db, at);
      return Promise.all(
        groups.map(async (group) => ({
          ...(await groupView(db, group, current)),
          usage: commitmentOf(holdings, group.name, at),
        })),
      );
    },
  );

  api.post(
    '/api/groups/:name',
    route('admin', 'Make a group, or change its members', { params, body: schemas.groupChange }, schemas.changedGroup),
    async ({ user, params: group, body }) =>
      changeMembers(db, await settings.lastGood(), { actor: user.name, ...group, ...body }),
  );

  api.get(
    '/api/users/:name/belongings',
    route('admin', 'What a user or a group owns, and has running', { params }, schemas.belongings),
    async (request) => belongingsOf(db, (await requireOwner(db, request.params.name)).name),
  );

  api.post(
    '/api/users/:name/transfer',
    route(
      'admin',
      'Hand over all that a user or a group owns',
      { params, body: schemas.transferRequest },
      schemas.transfer,
    ),
    ({ user, params: { name: from }, body }) => transferAll(db, { actor: user.name, from, ...body }),
  );
}
