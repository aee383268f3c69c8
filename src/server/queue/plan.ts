// The queue's policy, as pure functions of what is queued, what is held and what each user may have.

import type { Quota } from '../../contract/api/quotas.ts';
import type { Resources } from '../../contract/job-spec.ts';
import { type Grant, grantOf, placeOnFreeGpus } from './placement.ts';
import { type Commitment, commitmentOf, gpuHoursToday, type Holding } from './usage.ts';

export interface Queued {
  id: string;
  owner: string;
  resources: Resources;
}

export interface Situation {
  holdings: Holding[];
  quotaOf(user: string): Quota;
  at: number;
}

export type Decision = { id: string; grant: Grant } | { id: string; waitsFor: string };

/**
 * Decides on each queued job, oldest first. A job that waits keeps its place: no later job gets the GPUs or the
 * quota that it waits for, so a large one cannot be starved by a stream of small ones.
 */
export function planQueue(queue: Queued[], { quotaOf, at, ...situation }: Situation): Decision[] {
  const holdings = [...situation.holdings];
  const held = new Set(holdings.flatMap(({ grant }) => grant?.gpus ?? []));
  const promised = new Map<string, string>();
  const inLine: Holding[] = [];

  return queue.map(({ id, owner, resources }) => {
    const { gpus, time_limit_s: timeLimitS } = resources;
    const holding = { id, owner, gpus, startedAt: at, timeLimitS };
    const wait = (waitsFor: string, keepsPlace = true) => {
      if (keepsPlace) inLine.push(holding);
      return { id, waitsFor };
    };
    const obstacleWith = (others: Holding[]) =>
      quotaObstacle(resources, quotaOf(owner), commitmentOf(others, owner, at), at);
    const obstacle = obstacleWith(holdings);
    if (obstacle) return wait(obstacle.reason, obstacle.keepsPlace);
    const earlier = inLine.find((other) => other.owner === owner);
    if (earlier && obstacleWith([...holdings, ...inLine])) {
      return wait(`Waiting behind your earlier run ${earlier.id}: your quota does not cover both.`);
    }

    const free = placeOnFreeGpus(resources, new Set([...held, ...promised.keys()]));
    if (free) {
      const grant = grantOf(
        free,
        resources,
        holdings.flatMap((other) => other.grant?.indexes ?? []),
      );
      for (const gpu of free) held.add(gpu);
      holdings.push({ ...holding, grant });
      return { id, grant };
    }
    const wanted = [...new Set(resources.candidates.flat(2))];
    const ahead = placeOnFreeGpus(resources, held) && wanted.map((gpu) => promised.get(gpu)).find(Boolean);
    for (const gpu of wanted) if (!promised.has(gpu)) promised.set(gpu, id);
    if (ahead) return wait(`Waiting behind ${ahead}, which was queued earlier and needs the same GPUs.`);
    const idle = wanted.filter((gpu) => !held.has(gpu)).length;
    return wait(
      `Waiting for ${gpus} GPU${gpus > 1 ? 's' : ''} of ${resources.profile}: ${idle} of its ${wanted.length} are free.`,
    );
  });
}

/** The limit, if any, that this job would exceed even if its owner had nothing else running. */
export function limitNeverMet(
  { gpus, time_limit_s }: Resources,
  quota: Quota,
): 'gpus' | 'jobs' | 'daily_gpu_hours' | undefined {
  if (quota.jobs === 0) return 'jobs';
  if (gpus > (quota.gpus ?? gpus)) return 'gpus';
  const hours = quota.daily_gpu_hours;
  if (gpus > 0 && hours !== null && (hours === 0 || gpuHoursToday({ gpus, time_limit_s }, 0) > hours))
    return 'daily_gpu_hours';
  return undefined;
}

/** The running jobs that have used up their owners' GPU-hours. Those with a time limit reserved theirs, and go last. */
export function overDailyBudget({ holdings, quotaOf, at }: Situation): Holding[] {
  return holdings.filter(({ owner, gpus, endedAt, timeLimitS }) => {
    const budget = quotaOf(owner).daily_gpu_hours;
    if (endedAt !== undefined || gpus === 0 || budget === null) return false;
    const { daily_gpu_hours: used, reserved_gpu_hours: reserved } = commitmentOf(holdings, owner, at);
    return used + (timeLimitS === undefined ? reserved : 0) >= budget;
  });
}

function quotaObstacle(
  resources: Resources,
  quota: Quota,
  using: Commitment,
  at: number,
): { reason: string; keepsPlace: boolean } | undefined {
  const { gpus } = resources;
  if (limitNeverMet(resources, quota)) {
    return {
      reason: 'Waiting for your quota to be raised: it was lowered below what this job needs.',
      keepsPlace: false,
    };
  }
  if (quota.jobs !== null && using.jobs >= quota.jobs) {
    return { reason: `Waiting for one of your jobs to end: your quota is ${quota.jobs} at once.`, keepsPlace: true };
  }
  if (gpus === 0) return undefined;
  if (quota.gpus !== null && using.gpus + gpus > quota.gpus) {
    return {
      reason: `Waiting for your GPU quota: it needs ${gpus}, and you hold ${using.gpus} of ${quota.gpus}.`,
      keepsPlace: true,
    };
  }
  const left = (quota.daily_gpu_hours ?? Number.POSITIVE_INFINITY) - using.daily_gpu_hours - using.reserved_gpu_hours;
  if (left > 0 && left >= gpuHoursToday(resources, at)) return undefined;
  const reason = `Waiting for GPU-hours: too little is left of your daily quota of ${quota.daily_gpu_hours}, which renews at 00:00 UTC.`;
  return { reason, keepsPlace: false };
}
