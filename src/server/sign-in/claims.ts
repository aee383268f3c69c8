// What a provider's claims mean here.
import { type Role, role } from '../../contract/api/accounts.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { toName } from '../../contract/reference.ts';
import type { OidcSettings } from '../settings/oidc.ts';

export type Claims = { sub: string } & Record<string, unknown>;

/** A claim's name may have dots in it, as Auth0's do, or be a path, as Keycloak's `realm_access.roles` is. */
export function claimAt(claims: Claims, name: string): unknown {
  return claims[name] ?? name.split('.').reduce<unknown>((value, key) => Object(value)[key], claims) ?? undefined;
}

/** The name that a new user gets, if the claims give one. It never decides who they are. */
export function suggestedName(claims: Claims, { username_claim }: OidcSettings): string | undefined {
  const given = claimAt(claims, username_claim ?? 'preferred_username') ?? (username_claim ? undefined : claims.email);
  if (typeof given !== 'string') return undefined;
  return toName(withoutAccents(given.replace(/@[^@]*$/, '')), '') || undefined;
}

/** A public provider vouches for anyone, and for some it shows an email that they only typed in. */
export function hasListedEmail({ email, email_verified }: Claims, { email_domains }: OidcSettings): boolean {
  if (!email_domains) return true;
  const domain = /@([^@]+)$/.exec(String(email))?.[1]?.toLowerCase();
  return email_verified === true && email_domains.some((one) => one.toLowerCase() === domain);
}

/** Keycloak's `/research/nlp` is `research-nlp`. */
export function groupNameFor(claim: string): string | undefined {
  return toName(withoutAccents(claim), '') || undefined;
}

/** Undefined if the provider did not send the claim, which is how several say that a person is in no group. */
export function claimedGroups(claims: Claims, { groups_claim: name }: OidcSettings): string[] | undefined {
  if (!name) return [];
  const value = claimAt(claims, name);
  if (value === undefined && (claims.hasgroups || Object(claims._claim_names)[name])) {
    throw new TrainplaneError(
      'forbidden',
      `You are in too many groups for the provider to list them in "${name}". Ask its administrator to send only the groups that are assigned to this application.`,
    );
  }
  if (value === undefined) return undefined;
  const groups = [value].flat();
  if (groups.every((group) => typeof group === 'string')) return [...new Set(groups)];
  throw new TrainplaneError(
    'forbidden',
    `The claim "${name}" is not a list of names. An administrator should check oidc.groups_claim in server.yaml.`,
  );
}

/** The highest role that any of the groups gives. */
export function roleFor(groups: string[], { roles = {}, default_role }: OidcSettings): Role | 'none' {
  return role.options.find((one) => groups.some((group) => isListed(group, roles[one] ?? []))) ?? default_role;
}

/** An entry that ends with `*` stands for every name that starts as it does. */
export function isListed(claim: string, entries: string[]): boolean {
  const name = unrooted(claim);
  return entries.map(unrooted).some((one) => (one.endsWith('*') ? name.startsWith(one.slice(0, -1)) : name === one));
}

/** Keycloak writes a top-level group as `/name` or as `name`, depending on a switch. */
export function unrooted(claim: string): string {
  return claim.replace(/^\//, '');
}

function withoutAccents(text: string): string {
  return text.normalize('NFD').replace(/\p{M}/gu, '');
}
