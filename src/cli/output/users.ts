import type { User } from '../../contract/api/accounts.ts';
import type { Quota } from '../../contract/api/quotas.ts';
import { formatBytes } from '../../text/sizes.ts';
import { table } from './layout.ts';

export function userTable(users: User[]): string {
  const rows = users.map(({ name, role, disabled, quota }) => ({
    user: name,
    role: disabled ? `${role} (disabled)` : role,
    ...quotaCells(quota),
  }));
  return table(rows, '');
}

/** A server of release 0.2.0 sends only the first three limits. */
export function quotaCells({ gpus, jobs, daily_gpu_hours, storage, priority, profiles, profile_gpus = {} }: Quota) {
  const byProfile = Object.entries(profile_gpus).flatMap(([name, limit]) => (limit === null ? [] : `${name}:${limit}`));
  return {
    gpus,
    jobs,
    'gpu-hours/day': daily_gpu_hours,
    storage: typeof storage === 'number' ? formatBytes(storage) : null,
    priority,
    profiles: profiles?.join(','),
    'gpus/profile': byProfile.join(',') || null,
  };
}
