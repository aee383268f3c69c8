// What one pass over the queue has seen so far: who holds what, and who waits for what. Times are epoch milliseconds.

import type { Resources } from '../../contract/job-spec.ts';
import { gpusByProfile } from '../../contract/profile-gpus.ts';
import { type Account, hoursLeft, lacksHours, shortageOf } from './limits.ts';
import { type Grant, grantOf, placeOnFreeGpus } from './placement.ts';
import { type Commitment, commitmentOf, endOfDay, HOUR_MS, type Holding } from './usage.ts';

export interface Queued {
  id: string;
  owner: string;
  /** Its submitter, and then their groups. */
  accounts: Account[];
  resources: Resources;
  /** For how long beyond its time limit it may hold its GPUs. */
  overrunS: number;
}

export interface Waiter {
  job: Queued;
  /** What it would hold if it started now. */
  holding: Holding;
  /** It cannot start before this, unless a job ends before its time limit. */
  notBefore: number;
  /** One that waits for GPU-hours may wait until midnight, so it holds nobody back. */
  waitsFor: 'gpus' | 'quota' | 'hours';
}

/** Jobs of one shape get the same answer from the same state of the queue. */
export function shapeOf({ accounts, resources, overrunS }: Queued): string {
  const { profiles, pools, candidates, time_limit_s } = resources;
  return JSON.stringify([accounts[0]?.name, profiles, pools, candidates, time_limit_s, overrunS]);
}

export class Line {
  readonly at: number;
  readonly holdings: Holding[];
  readonly waiters: Waiter[] = [];
  readonly held: Set<string>;
  /** For each GPU, the first job that waits for it. A later job gets it only by backfill. */
  readonly claims = new Map<string, Waiter>();
  /** For each GPU, when a job that waits could first use it. A backfilled job must have left it by then. */
  readonly neededAt = new Map<string, number>();
  /** For each account, what the jobs that keep their place would hold. */
  readonly #promised = new Map<string, Commitment>();
  /** A job cannot start before an earlier one just like it, which spares a sweep most of the work. */
  readonly #notBeforeByShape = new Map<string, number>();

  constructor(holdings: Holding[], at: number) {
    this.at = at;
    this.holdings = [...holdings];
    this.held = new Set(holdings.flatMap(({ grant }) => grant?.gpus ?? []));
  }

  start(job: Queued, gpus: string[]): Grant {
    const indexes = this.holdings.flatMap((other) => other.grant?.indexes ?? []);
    const grant = grantOf(gpus, job.resources, indexes);
    for (const gpu of gpus) this.held.add(gpu);
    this.holdings.push({ ...this.holdingOf(job), grant });
    return grant;
  }

  wait(job: Queued, shape: string, waitsFor: Waiter['waitsFor']): void {
    const notBefore = this.#notBeforeByShape.get(shape) ?? Math.max(this.#roomAt(job), this.#hoursAt(job));
    this.#notBeforeByShape.set(shape, notBefore);
    const waiter = { job, holding: this.#placeOf(job), notBefore, waitsFor };
    this.waiters.push(waiter);
    for (const name of waitsFor === 'hours' ? [] : waiter.holding.accounts)
      this.#promised.set(name, commitmentOf([waiter.holding], name, this.at, this.#promised.get(name)));
    for (const gpu of job.resources.candidates.flat(2)) {
      if (this.claims.has(gpu)) continue;
      this.neededAt.set(gpu, Math.min(notBefore, this.neededAt.get(gpu) ?? Infinity));
      if (waitsFor === 'gpus') this.claims.set(gpu, waiter);
    }
  }

  /** What the account holds, and what its waiting jobs will. */
  promisedTo(account: string): Commitment {
    return commitmentOf(this.holdings, account, this.at, this.#promised.get(account));
  }

  holdingOf({ id, accounts, resources, overrunS }: Queued): Holding {
    const { gpus, time_limit_s: timeLimitS } = resources;
    return {
      id,
      accounts: accounts.map(({ name }) => name),
      gpus,
      profileGpus: gpusByProfile(resources),
      startedAt: this.at,
      timeLimitS,
      endsBy: timeLimitS && this.at + (timeLimitS + overrunS) * 1000,
    };
  }

  /** Whether the job's quotas have room for it beside these, leaving GPU-hours aside. */
  fitsBeside({ accounts, resources }: Queued, others: Holding[]): boolean {
    return accounts.every((account) => !shortageOf(resources, account, commitmentOf(others, account.name, this.at)));
  }

  /**
   * A job that its submitter's own quota puts behind their other waiting jobs keeps no place in a group's quota. Otherwise
   * one member's long sweep would hold back the whole group, although it can use only a little at a time.
   */
  #placeOf(job: Queued): Holding {
    const holding = this.holdingOf(job);
    const [own] = job.accounts;
    const ahead = own && this.#promised.get(own.name);
    return ahead && shortageOf(job.resources, own, ahead) ? { ...holding, accounts: [own.name] } : holding;
  }

  /** The first moment at which both GPUs and quota could be free for the job. */
  #roomAt(job: Queued): number {
    const running = this.holdings.filter(({ endedAt }) => endedAt === undefined);
    const ahead = this.waiters.filter(({ waitsFor }) => waitsFor !== 'hours');
    // A job with no time limit may end at any moment, and so may one that is stopping or overdue.
    const limitOf = ({ startedAt, timeLimitS = 0 }: Holding) => startedAt + timeLimitS * 1000;
    const changes = [...running.map(limitOf), ...ahead.map(({ notBefore }) => notBefore)];
    const moments = [...new Set([this.at, ...changes.filter((moment) => moment > this.at)])].sort((a, b) => a - b);
    const hasRoom = (moment: number) => {
      const staying = running.filter((holding) => limitOf(holding) > moment);
      const claimed = [...this.claims].flatMap(([gpu, { notBefore }]) => (notBefore > moment ? gpu : []));
      const taken = new Set([...staying.flatMap(({ grant }) => grant?.gpus ?? []), ...claimed]);
      if (!placeOnFreeGpus(job.resources, taken)) return false;
      const stillWaiting = ahead.filter(({ notBefore }) => notBefore > moment).map(({ holding }) => holding);
      return this.fitsBeside(job, [...staying, ...stillWaiting]);
    };
    return moments.find(hasRoom) ?? this.at;
  }

  /** A job reserves only the hours until midnight, so what is left covers it from some time before that. */
  #hoursAt({ accounts, resources }: Queued): number {
    const moments = accounts.map(({ name, quota }) => {
      const using = commitmentOf(this.holdings, name, this.at);
      if (!lacksHours(resources, quota, using, this.at)) return this.at;
      return endOfDay(this.at) - (Math.max(0, hoursLeft(quota, using)) / resources.gpus) * HOUR_MS;
    });
    return Math.max(this.at, ...moments);
  }
}
