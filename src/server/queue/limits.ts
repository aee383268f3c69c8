// How one job stands against one quota.

import type { Quota } from '../../contract/api/quotas.ts';
import type { Resources } from '../../contract/job-spec.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { type Commitment, gpuHoursToday } from './usage.ts';

/** A user or a group, whose quota a job must fit. */
export interface Account {
  name: string;
  isGroup: boolean;
  quota: Quota;
}

export interface Limit {
  key: 'jobs' | 'gpus' | 'daily_gpu_hours' | 'profiles' | 'profile_gpus';
  /** Set for the last two. */
  profile?: string;
}

/** The limit, if any, that this job would exceed even if nothing else were running. */
export function limitNeverMet(resources: Resources, quota: Quota): Limit | undefined {
  const { gpus } = resources;
  if (quota.jobs === 0) return { key: 'jobs' };
  for (const [profile, count] of gpusByProfile(resources)) {
    if (quota.profiles && !quota.profiles.includes(profile)) return { key: 'profiles', profile };
    if (count > profileLimitOf(quota, profile)) return { key: 'profile_gpus', profile };
  }
  if (gpus > (quota.gpus ?? gpus)) return { key: 'gpus' };
  const hours = quota.daily_gpu_hours;
  if (gpus > 0 && hours !== null && (hours === 0 || gpuHoursToday(resources, 0) > hours))
    return { key: 'daily_gpu_hours' };
  return undefined;
}

/** Why the job must wait for one of the account's others to end, if it must. */
export function shortageOf(resources: Resources, account: Account, using: Commitment): string | undefined {
  const { name, isGroup, quota } = account;
  if (quota.jobs !== null && using.jobs >= quota.jobs) {
    return isGroup
      ? `Waiting for a job of the group ${name} to end: its quota is ${quota.jobs} at once.`
      : `Waiting for one of your jobs to end: your quota is ${quota.jobs} at once.`;
  }
  const gpuShortage = (kind: string, needs: number, held: number, limit: number) =>
    needs > 0 && held + needs > limit
      ? `Waiting for ${whose(account, kind)}: it needs ${needs}, and ${isGroup ? 'its members' : 'you'} hold ${held} of ${limit}.`
      : undefined;
  const byProfile = [...gpusByProfile(resources)].map(([profile, needs]) =>
    gpuShortage(`${profile} quota`, needs, using.profile_gpus.get(profile) ?? 0, profileLimitOf(quota, profile)),
  );
  return gpuShortage('GPU quota', resources.gpus, using.gpus, quota.gpus ?? Infinity) ?? byProfile.find(Boolean);
}

export function lacksHours(resources: Resources, quota: Quota, using: Commitment, at: number): boolean {
  const left = hoursLeft(quota, using);
  return resources.gpus > 0 && (left <= 0 || left < gpuHoursToday(resources, at));
}

export function hoursLeft(quota: Quota, using: Commitment): number {
  return (quota.daily_gpu_hours ?? Infinity) - using.daily_gpu_hours - using.reserved_gpu_hours;
}

export function profileLimitOf({ profile_gpus: limits }: Quota, profile: string): number {
  return (Object.hasOwn(limits, profile) ? limits[profile] : null) ?? Infinity;
}

/** As in "your quota", or "the group vision's quota". */
export function whose({ name, isGroup }: Account, what = 'quota'): string {
  return isGroup ? `the group ${name}'s ${what}` : `your ${what}`;
}
