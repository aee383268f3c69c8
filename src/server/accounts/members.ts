import type { ChangedGroup, Group, GroupChange } from '../../contract/api/ownership.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { exclusively } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';
import { audit } from './audit.ts';
import { ensureGroup } from './groups.ts';
import { quotaOf } from './quotas.ts';
import { requireOwner, requireUser } from './users.ts';

/** Makes the group if need be. All of the change happens, or none of it. */
export function changeMembers(
  db: Db,
  settings: Settings,
  { actor, name, add, remove }: GroupChange & { actor: string; name: string },
): Promise<ChangedGroup> {
  return exclusively(db, 'users', async (tx) => {
    if (remove.length > 0) await requireOwner(tx, name);
    const created = await ensureGroup(tx, name);
    for (const member of add) await addMember(tx, name, member);
    for (const member of new Set(remove)) await removeMember(tx, name, member);
    const changes = [...(created ? ['added'] : []), ...add.map((one) => `+${one}`), ...remove.map((one) => `-${one}`)];
    if (changes.length > 0) await audit(tx, actor, { action: 'group', subject: name, detail: changes.join(' ') });
    return {
      ...(await groupView(tx, await requireOwner(tx, name), settings)),
      created,
      warnings: await keptShares(tx, name, remove),
    };
  });
}

export async function groupView(db: Db, group: UserRow, settings: Settings): Promise<Omit<Group, 'usage'>> {
  const rows = await db
    .selectFrom('group_members')
    .selectAll()
    .where('group_name', '=', group.name)
    .orderBy('member')
    .execute();
  return {
    name: group.name,
    members: rows.map(({ member }) => member),
    from_provider: rows.filter(({ added_by }) => added_by === 'provider').map(({ member }) => member),
    quota: quotaOf(group, settings),
    created_at: group.created_at,
  };
}

/** A member may have shared the group's things with themselves, and leaving does not undo that. */
async function keptShares(tx: Db, group: string, leavers: string[]): Promise<string[]> {
  if (leavers.length === 0) return [];
  const shares = await tx
    .selectFrom('shares')
    .selectAll()
    .where('owner', '=', group)
    .where('grantee', 'in', leavers)
    .execute();
  return shares.map(
    ({ grantee, kind, name }) =>
      `${grantee} keeps a share of the ${kind} ${kind === 'run' ? name : `${group}/${name}`}. A member can revoke it.`,
  );
}

/** A member whom the provider put there now stays, whatever the provider says later. */
async function addMember(tx: Db, group_name: string, member: string): Promise<void> {
  await requireUser(tx, member);
  await tx
    .insertInto('group_members')
    .values({ group_name, member, added_by: 'admin' })
    .onConflict((conflict) => conflict.columns(['member', 'group_name']).doUpdateSet({ added_by: 'admin' }))
    .execute();
}

async function removeMember(tx: Db, group_name: string, member: string): Promise<void> {
  const { numDeletedRows } = await tx
    .deleteFrom('group_members')
    .where((row) => row.and({ group_name, member }))
    .executeTakeFirst();
  if (numDeletedRows) return;
  throw new TrainplaneError(
    'not_found',
    `${member} is not a member of ${group_name}. "tp admin groups" lists the members.`,
  );
}
