// The memberships that follow a person's claims. Those that an administrator added are never touched.
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { ensureGroup } from '../accounts/groups.ts';
import { EVERYONE } from '../accounts/users.ts';
import type { Db } from '../db/tables.ts';
import type { OidcSettings } from '../settings/oidc.ts';
import { groupNameFor, isListed, unrooted } from './claims.ts';

const MAX_CLAIMED_GROUPS = 200;

type Resolved = { name: string } | { problem: string };

/** Gives a note for each claimed group that was left out. */
export async function followGroups(tx: Db, user: string, claims: string[], oidc: OidcSettings): Promise<string[]> {
  const mapped = new Map(Object.entries(oidc.group_names).map(([claim, name]) => [unrooted(claim), name]));
  const wanted = claims.map(unrooted).filter((claim) => mapped.has(claim) || isListed(claim, oidc.groups));
  if (wanted.length > MAX_CLAIMED_GROUPS) {
    throw new TrainplaneError(
      'forbidden',
      `The provider puts you in ${wanted.length} groups, and the limit is ${MAX_CLAIMED_GROUPS}. An administrator can list those that matter under oidc.groups in server.yaml.`,
    );
  }
  // Of two claims that come to one name, the one that is spelled like it goes first.
  wanted.sort((a, b) => Number(groupNameFor(b) === b) - Number(groupNameFor(a) === a));
  const names = new Set<string>();
  const notes: string[] = [];
  for (const claim of wanted) {
    const group = await resolveGroup(tx, user, claim, mapped);
    if ('name' in group) names.add(group.name);
    else notes.push(leftOut(claim, group.problem));
  }
  await setMemberships(tx, user, names);
  return notes;
}

export async function setMemberships(tx: Db, member: string, names: Set<string>): Promise<void> {
  const rows = await tx.selectFrom('group_members').selectAll().where('member', '=', member).execute();
  const record = (subject: string, detail: string) => audit(tx, member, { action: 'group', subject, detail });
  for (const { group_name, added_by } of rows) {
    if (added_by !== 'provider' || names.has(group_name)) continue;
    await tx
      .deleteFrom('group_members')
      .where((row) => row.and({ group_name, member, added_by }))
      .execute();
    await record(group_name, `${member} left, as the provider no longer lists them`);
  }
  for (const group_name of names) {
    if (rows.some((row) => row.group_name === group_name)) continue;
    await tx
      .insertInto('group_members')
      .values({ group_name, member, added_by: 'provider' })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await record(group_name, `${member} joined, by the provider's claim`);
  }
}

/** Makes the group if its name is free. */
async function resolveGroup(tx: Db, user: string, claim: string, mapped: Map<string, string>): Promise<Resolved> {
  const isMapped = mapped.has(claim);
  const name = mapped.get(claim) ?? groupNameFor(claim);
  if (!name) return { problem: 'no valid name can be made of it' };
  if (name === EVERYONE) return { problem: `the name ${name} is reserved` };
  const existing = await tx
    .selectFrom('users')
    .leftJoin('claimed_groups', 'claimed_groups.name', 'users.name')
    .select(['kind', 'claim'])
    .where('users.name', '=', name)
    .executeTakeFirst();
  if (existing?.kind === 'user') return { problem: `${name} is a user` };
  const isKept = !isMapped && [...mapped.values()].includes(name);
  if (isKept) return { problem: `an administrator set up the group ${name}` };
  if (existing && (isMapped || existing.claim === claim)) return { name };
  if (existing?.claim) return { problem: `${name} stands for another of the provider's groups` };
  if (!(await ensureGroup(tx, name))) return { problem: `an administrator set up the group ${name}` };
  if (!isMapped) await tx.insertInto('claimed_groups').values({ name, claim }).execute();
  await audit(tx, user, { action: 'group', subject: name, detail: `made for the provider's group "${claim}"` });
  return { name };
}

function leftOut(claim: string, problem: string): string {
  return `The provider's group "${claim.slice(0, 100)}" was left out, because ${problem}. An administrator can map it in oidc.group_names.`;
}
