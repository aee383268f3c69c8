// A job may go ahead of others if it is sure to be gone before any of them could use what it takes. Its own end is
// taken at the latest, with its start-up and its stop grace. The ends of running jobs are taken at their time limits.

import type { Line, Queued } from './line.ts';
import { placeOnFreeGpus } from './placement.ts';
import { commitmentOf, HOUR_MS } from './usage.ts';

/** The GPUs on which the job may run ahead of those that wait, if there are such. */
export function backfill(job: Queued, line: Line): string[] | undefined {
  const { endsBy = Infinity } = line.holdingOf(job);
  if (endsBy === Infinity) return undefined;
  const neededSooner = [...line.neededAt].flatMap(([gpu, moment]) => (moment < endsBy ? gpu : []));
  const gpus = placeOnFreeGpus(job.resources, new Set([...line.held, ...neededSooner]));
  if (!gpus) return undefined;
  const mayStartSooner = line.waiters.filter(({ notBefore }) => notBefore < endsBy).map(({ holding }) => holding);
  return line.fitsBeside(job, [...line.holdings, ...mayStartSooner]) && sparesHours(job, line) ? gpus : undefined;
}

/** The longest round time limit, in seconds, with which the job would be backfilled now. */
export function limitThatWouldFit(job: Queued, line: Line): number | undefined {
  const windows = [...line.neededAt.values(), ...line.waiters.map(({ notBefore }) => notBefore)];
  const limits = [...new Set(windows)].map((moment) => roundedDown((moment - line.at) / 1000 - job.overrunS));
  return [...new Set(limits)]
    .filter((limit) => limit > 0 && limit < (job.resources.time_limit_s ?? Infinity))
    .sort((a, b) => b - a)
    .find((time_limit_s) => backfill({ ...job, resources: { ...job.resources, time_limit_s } }, line));
}

/**
 * GPU-hours do not come back when a job ends. So a daily quota that the job shares with one that waits must cover both,
 * and all that runs under it, to their ends. That cannot be known if one of them has no time limit.
 */
function sparesHours(job: Queued, line: Line): boolean {
  const waiting = line.waiters.map(({ holding }) => holding);
  return job.accounts.every(({ name, quota: { daily_gpu_hours: budget } }) => {
    if (budget === null || job.resources.gpus === 0 || commitmentOf(waiting, name, line.at).gpus === 0) return true;
    const toCome = [...line.holdings, ...waiting, line.holdingOf(job)]
      .filter(({ accounts, gpus, endedAt }) => accounts.includes(name) && gpus > 0 && endedAt === undefined)
      .reduce((sum, { gpus, endsBy = Infinity }) => sum + (gpus * (endsBy - line.at)) / HOUR_MS, 0);
    return commitmentOf(line.holdings, name, line.at).daily_gpu_hours + toCome <= budget;
  });
}

/** A hint that changed every second would be stored, and printed, every second. */
function roundedDown(seconds: number): number {
  const step = seconds >= 3 * 3600 ? 3600 : seconds >= 1800 ? 600 : 60;
  return Math.floor(seconds / step) * step;
}
