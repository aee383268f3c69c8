import type { Quota, QuotaChange } from '../../contract/api/quotas.ts';
import type { UserRow } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';

const NO_LIMITS: Quota = { gpus: null, jobs: null, daily_gpu_hours: null, storage: null };

/** `default_quota` is one user's share, so it does not apply to a group. */
export function quotaOf(owner: UserRow, settings: Settings): Quota {
  return { ...NO_LIMITS, ...(owner.kind === 'user' && settings.default_quota), ...JSON.parse(owner.quota) };
}

/** The new value of the row's `quota`. */
export function changedQuota(owner: UserRow, change: QuotaChange | undefined): string {
  return JSON.stringify({ ...JSON.parse(owner.quota), ...change });
}
