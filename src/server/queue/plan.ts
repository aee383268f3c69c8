// The queue's policy, as pure functions of what is queued, what is held and what each user and group may have.

import { formatDuration } from '../../text/duration.ts';
import { backfill, limitThatWouldFit } from './backfill.ts';
import { type Account, lacksHours, limitNeverMet, shortageOf, whose } from './limits.ts';
import { Line, type Queued, shapeOf, type Waiter } from './line.ts';
import { type Grant, placeOnFreeGpus } from './placement.ts';
import { type Commitment, commitmentOf, type Holding } from './usage.ts';

export interface Situation {
  holdings: Holding[];
  at: number;
}

export type Decision = { id: string; grant: Grant } | { id: string; waitsFor: string };

interface Obstacle {
  kind: Waiter['waitsFor'];
  reason: string;
}

/**
 * Decides on each queued job, in the order given. A job that waits keeps its place: a later job gets the GPUs or the
 * quota that it waits for only by backfill, so a large one cannot be starved by a stream of small ones.
 */
export function planQueue(queue: Queued[], { holdings, at }: Situation): Decision[] {
  const line = new Line(holdings, at);
  // The line only gets longer, so a shape that could not be backfilled is not tried again.
  const hints = new Map<string, string>();
  return queue.map((job) => {
    const shape = shapeOf(job);
    const { id, accounts, resources } = job;
    const wait = ({ kind, reason }: Obstacle) => {
      line.wait(job, shape, kind);
      return { id, waitsFor: reason };
    };
    const lowered = accounts.find(({ quota }) => limitNeverMet(resources, quota));
    if (lowered)
      return { id, waitsFor: `Waiting for ${whose(lowered)} to be raised: it was lowered below what this job needs.` };
    const shortage = accounts
      .map((account) => quotaObstacle(job, account, commitmentOf(line.holdings, account.name, at), at))
      .find(Boolean);
    if (shortage) return wait(shortage);

    const rival = quotaRival(job, line);
    const inTurn = rival ? undefined : placeOnFreeGpus(resources, new Set([...line.held, ...line.claims.keys()]));
    const gpus = inTurn ?? (hints.has(shape) ? undefined : backfill(job, line));
    if (gpus) return { id, grant: line.start(job, gpus) };

    const hasIdleGpus = placeOnFreeGpus(resources, line.held) !== undefined;
    const { kind, reason } = rival ?? gpuObstacle(job, line, hasIdleGpus);
    if (!hints.has(shape)) hints.set(shape, hasIdleGpus ? hintFor(job, line) : '');
    return wait({ kind, reason: reason + hints.get(shape) });
  });
}

/** The running jobs that have used up the account's GPU-hours. Those with a time limit reserved theirs, and go last. */
export function overDailyBudget({ name, quota }: Account, { holdings, at }: Situation): Holding[] {
  const budget = quota.daily_gpu_hours;
  if (budget === null) return [];
  const { daily_gpu_hours: used, reserved_gpu_hours: reserved } = commitmentOf(holdings, name, at);
  return holdings
    .filter(({ accounts, gpus, endedAt }) => accounts.includes(name) && gpus > 0 && endedAt === undefined)
    .filter(({ timeLimitS }) => used + (timeLimitS === undefined ? reserved : 0) >= budget);
}

function quotaObstacle({ resources }: Queued, account: Account, using: Commitment, at: number): Obstacle | undefined {
  const shortage = shortageOf(resources, account, using);
  if (shortage) return { kind: 'quota', reason: shortage };
  if (!lacksHours(resources, account.quota, using, at)) return undefined;
  const budget = `${whose(account, 'daily quota')} of ${account.quota.daily_gpu_hours}`;
  return {
    kind: 'hours',
    reason: `Waiting for GPU-hours: too little is left of ${budget}, which renews at 00:00 UTC.`,
  };
}

/** Set if the job fits its quotas only by taking what a job ahead of it waits to use. */
function quotaRival(job: Queued, line: Line): Obstacle | undefined {
  for (const account of job.accounts) {
    const first = line.waiters.find(
      ({ holding, waitsFor }) => waitsFor !== 'hours' && holding.accounts.includes(account.name),
    );
    if (!first || !quotaObstacle(job, account, line.promisedTo(account.name), line.at)) continue;
    const other = first.job.owner === job.owner ? `your earlier run ${first.job.id}` : 'another run';
    return { kind: 'quota', reason: `Waiting behind ${other}: ${whose(account)} does not cover both.` };
  }
  return undefined;
}

function hintFor(job: Queued, line: Line): string {
  const limit = limitThatWouldFit(job, line);
  if (limit) return ` With --time-limit ${formatDuration(limit)} or less, it could start now.`;
  const accounts = job.accounts.map((one) => ({ ...one, quota: { ...one.quota, daily_gpu_hours: null } }));
  const isShortEnough = backfill({ ...job, accounts }, line) !== undefined;
  return isShortEnough ? ' It is short enough to go first, but their daily quota may not cover both.' : '';
}

function gpuObstacle({ owner, resources }: Queued, { claims, held }: Line, hasIdleGpus: boolean): Obstacle {
  const { gpus, profile, candidates } = resources;
  const wanted = [...new Set(candidates.flat(2))];
  const ahead = hasIdleGpus && wanted.map((gpu) => claims.get(gpu)).find(Boolean)?.job;
  if (ahead) {
    const other = ahead.owner === owner ? ahead.id : "another user's run";
    return { kind: 'gpus', reason: `Waiting behind ${other}, which is ahead in the queue and needs the same GPUs.` };
  }
  const idle = wanted.filter((gpu) => !held.has(gpu)).length;
  const reason = `Waiting for ${gpus} GPU${gpus > 1 ? 's' : ''} of ${profile}: ${idle} of its ${wanted.length} are free.`;
  return { kind: 'gpus', reason };
}
