import type { Quota, QuotaChange } from '../../contract/api/quotas.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { suggestion } from '../../text/spelling.ts';
import type { Db, UserRow } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';

export const NO_LIMITS: Quota = {
  gpus: null,
  jobs: null,
  daily_gpu_hours: null,
  storage: null,
  priority: null,
  profiles: null,
  profile_gpus: {},
};

/**
 * `default_quota` is one user's share, so it does not apply to a group. Until a limit on priority is set, only an
 * administrator may go ahead of others.
 */
export function quotaOf(owner: UserRow, settings: Settings): Quota {
  const own: Partial<Quota> = JSON.parse(owner.quota);
  const defaults = owner.kind === 'user' && { priority: owner.role === 'admin' ? null : 0, ...settings.default_quota };
  const base = { ...NO_LIMITS, ...defaults };
  return { ...base, ...own, profile_gpus: { ...base.profile_gpus, ...own.profile_gpus } };
}

/** The user, and then their groups. A job must fit the quota of each. */
export async function quotaHoldersFor(db: Db, user: UserRow): Promise<UserRow[]> {
  const memberships = db.selectFrom('group_members').select('group_name').where('member', '=', user.name);
  return [
    user,
    ...(await db.selectFrom('users').selectAll().where('name', 'in', memberships).orderBy('name').execute()),
  ];
}

/** The new value of the row's `quota`. */
export function changedQuota(owner: UserRow, { reset, profile_gpus, ...limits }: QuotaChange = {}): string {
  const own: Partial<Quota> = reset ? {} : JSON.parse(owner.quota);
  const byProfile = profile_gpus && { profile_gpus: withoutDefaults({ ...own.profile_gpus, ...profile_gpus }) };
  return JSON.stringify(withoutDefaults({ ...own, ...limits, ...byProfile }));
}

/** A limit can still be taken off a profile that has left server.yaml. */
export function requireKnownProfiles({ profiles, profile_gpus = {} }: QuotaChange = {}, settings: Settings): void {
  const known = Object.keys(settings.profiles);
  const named = [...(Array.isArray(profiles) ? profiles : []), ...Object.keys(withoutDefaults(profile_gpus))];
  const unknown = named.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new TrainplaneError(
    'not_found',
    `There is no profile "${unknown}". ${suggestion(unknown, known)} Profiles are set in server.yaml.`,
  );
}

function withoutDefaults(limits: object): object {
  return Object.fromEntries(Object.entries(limits).filter(([, limit]) => limit !== 'default'));
}

/** A job's priority, or the lowest limit on it if one of these has been lowered since. */
export function priorityWithin(quotas: { priority: number | null }[], priority: number): number {
  return Math.min(priority, ...quotas.map((quota) => quota.priority ?? priority));
}
