// Decides whether a person whom the provider vouches for gets in, and as whom.
import type { Role } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { shellWord } from '../../text/shell.ts';
import { audit } from '../accounts/audit.ts';
import { addUser, EVERYONE, isActiveAdmin, listUsers, requireUser } from '../accounts/users.ts';
import type { Db, UserRow } from '../db/tables.ts';
import type { OidcSettings } from '../settings/oidc.ts';
import { type Claims, claimedGroups, hasListedEmail, roleFor, suggestedName } from './claims.ts';
import { linkIdentity, userWithIdentity, withdrawAccess } from './identities.ts';
import { followGroups } from './memberships.ts';
import { issuerOf } from './provider.ts';

/** A refusal is returned if its transaction must commit, and thrown if it must not. */
export type Admission = { user: string; notes: string[] } | { refusal: TrainplaneError };

/** Call it under the lock on users. */
export async function admit(tx: Db, claims: Claims, oidc: OidcSettings): Promise<Admission> {
  const known = await userWithIdentity(tx, issuerOf(oidc), claims.sub);
  if (known?.disabled) throw refusal(`The user ${known.name} is disabled. Ask an administrator to enable it.`);
  if (!known && !hasListedEmail(claims, oidc))
    throw refusal(
      'The provider gave no verified email in a domain that this server admits. Sign in with your work account.',
    );
  const groups = claimedGroups(claims, oidc);
  const notes = groups
    ? []
    : [
        `The provider sent no "${oidc.groups_claim}" claim, so you count as being in none of its groups. If you are in some, an administrator should check oidc.groups_claim and oidc.scopes.`,
      ];
  // Without `roles`, an administrator sets roles by hand, and a sign-in leaves them alone.
  const role = known && !oidc.roles ? known.role : roleFor(groups ?? [], oidc);
  if (role === 'none') {
    if (known) {
      // Tokens that an administrator issued stay valid, so they must not keep the old role.
      await followRole(tx, known, 'viewer');
      await withdrawAccess(tx, known.name);
    }
    const advice = oidc.roles
      ? 'None of your groups at the provider gives you a role here. Ask to be added to one that does.'
      : `This server admits only users that are linked. An administrator can run ${linkCommand('<user>', claims)}.`;
    return { refusal: refusal([advice, ...notes].join(' ')) };
  }
  const user = known ?? (await addFromClaims(tx, claims, role, oidc));
  notes.push(...(await followRole(tx, user, role)), ...(await followGroups(tx, user.name, groups ?? [], oidc)));
  return { user: user.name, notes };
}

async function addFromClaims(tx: Db, claims: Claims, role: Role, oidc: OidcSettings): Promise<UserRow> {
  const name = suggestedName(claims, oidc);
  const asAnother = `add a user with "tp admin user-add", and run ${linkCommand('<user>', claims)}`;
  if (!name) {
    throw refusal(
      `The claim "${oidc.username_claim ?? 'preferred_username'}" gives no valid user name. An administrator can set oidc.username_claim, or ${asAnother}.`,
    );
  }
  if (name === EVERYONE || (await tx.selectFrom('users').select('name').where('name', '=', name).executeTakeFirst())) {
    throw refusal(
      `The name ${name} is taken here. If that account is yours, an administrator can confirm your subject at the provider, and run ${linkCommand(name, claims)}. If not, they can ${asAnother}.`,
    );
  }
  await addUser(tx, name, role);
  await linkIdentity(tx, name, issuerOf(oidc), claims.sub);
  await audit(tx, name, { action: 'user', subject: name, detail: `added as ${role}, by a first sign-in` });
  return requireUser(tx, name);
}

async function followRole(tx: Db, { name, role: held }: UserRow, role: Role): Promise<string[]> {
  if (role === held) return [];
  if (held === 'admin' && (await listUsers(tx)).filter(isActiveAdmin).length === 1)
    return [`Your groups give the role ${role}, but you stay an administrator, because you are the last one.`];
  await tx.updateTable('users').set({ role }).where('name', '=', name).execute();
  await audit(tx, name, { action: 'user', subject: name, detail: `${held} became ${role}, by the provider's claim` });
  return [];
}

function linkCommand(user: string, { sub }: Claims): string {
  return `"tp admin identity link ${user} ${sub.startsWith('-') ? '-- ' : ''}${shellWord(sub)}"`;
}

function refusal(message: string): TrainplaneError {
  return new TrainplaneError('forbidden', message);
}
