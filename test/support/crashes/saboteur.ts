import { closeSync, existsSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../../../src/contract/api/runs.ts';
import { errnoOf } from '../../../src/contract/errors.ts';
import { signalProcess } from '../../../src/isolation/process-table.ts';
import type { Loss } from './proxy.ts';
import { type Fault, isOutage, type Moment, type Outage, type Victim } from './schedule.ts';
import { lookFor, type Site } from './site.ts';
import { runOf, victimsAmong } from './victims.ts';

const BALLAST = Buffer.alloc(2 ** 20);

/** Does a schedule's faults, and keeps count of them. A fault that finds nothing to strike is an error. */
export class Saboteur {
  readonly kills: { victim: Victim; runId?: string }[] = [];
  /** From when to when a disk was full, in epoch milliseconds. */
  readonly #fullDisks: [number, number][] = [];
  readonly #site: Site;

  constructor(site: Site) {
    this.#site = site;
  }

  async strike(fault: Fault): Promise<void> {
    const { kind, moment, afterMs, forMs, choice, andKill } = fault;
    required(await this.#until(moment), moment);
    await sleep(afterMs);
    if (isOutage(kind)) {
      await this.#during(kind, async () => {
        await sleep(afterMs);
        if (andKill) this.#kill(andKill, choice);
        await sleep(forMs - afterMs);
      });
    } else {
      required(await lookFor(() => this.#kill(kind, choice)), kind);
      if (kind === 'server') await sleep(forMs / 2);
    }
    if (!this.#site.proxy.serverUrl) await this.#site.tp(['server', 'start']);
  }

  filledADiskDuring({ created_at, ended_at }: Run): boolean {
    return this.#fullDisks.some(([from, to]) => Date.parse(created_at) <= to && Date.parse(ended_at ?? '') >= from);
  }

  async #until(moment: Moment): Promise<unknown> {
    const { deployment, enclosure, ledger } = this.#site;
    const { incoming, storage, runs: runners } = deployment.home;
    const entries = (dir: string) => (existsSync(enclosure.path(dir)) ? readdirSync(enclosure.path(dir)) : []);
    const below = (dir: string) => entries(dir).flatMap((name) => [name, ...entries(join(dir, name))]);
    const untilNew = (list: () => string[]) => {
      const known = list();
      return lookFor(() => list().some((name) => !known.includes(name)), { everyMs: 5 });
    };
    if (moment === 'job start') return untilNew(() => entries(runners));
    if (moment !== 'mid-push') {
      let hasCome = false;
      ledger.once(moment, () => {
        hasCome = true;
      });
      return lookFor(() => hasCome, { everyMs: 5 });
    }
    await lookFor(() => victimsAmong(enclosure.members(), 'push').length > 0);
    return untilNew(() => [...below(incoming), ...entries(join(storage, 'incoming'))]);
  }

  #kill(victim: Victim, choice: number): boolean {
    const members = this.#site.enclosure.members();
    const candidates = victimsAmong(members, victim);
    const chosen = candidates[Math.round(choice * (candidates.length - 1))];
    if (!chosen) return false;
    signalProcess(chosen, 'SIGKILL');
    this.kills.push({ victim, runId: runOf(chosen, members) });
    return true;
  }

  async #during(outage: Outage, wait: () => Promise<void>): Promise<void> {
    const { state, storage } = this.#site.deployment.home;
    if (outage === 'lost requests') return this.#lose('requests', wait);
    if (outage === 'lost answers') return this.#lose('answers', wait);
    if (outage === 'stopped database') return this.#stopDatabase(wait);
    return this.#fill(outage === 'full state disk' ? state : storage, wait);
  }

  async #lose(loss: Loss, wait: () => Promise<void>): Promise<void> {
    const { proxy } = this.#site;
    const before = proxy.lost;
    proxy.losing = loss;
    await wait();
    proxy.losing = undefined;
    // No job may have been sending. Short cuts, between which jobs can start, are bound to catch one.
    const cutAgain = async () => {
      if (proxy.lost > before) return true;
      if (!proxy.serverUrl) await this.#site.tp(['server', 'start']);
      await this.#until('mid-play');
      proxy.losing = loss;
      await sleep(500);
      proxy.losing = undefined;
      return false;
    };
    required(await lookFor(cutAgain), 'batch to lose');
  }

  async #stopDatabase(wait: () => Promise<void>): Promise<void> {
    const { postgres } = this.#site;
    if (!postgres) throw new Error('Only PostgreSQL can be stopped.');
    await postgres.down();
    await wait().finally(() => postgres.up());
  }

  async #fill(disk: string, wait: () => Promise<void>): Promise<void> {
    const path = this.#site.enclosure.path(join(disk, 'ballast'));
    const [since, ballast] = [Date.now(), openSync(path, 'w')];
    const topUp = () => {
      try {
        for (;;) writeSync(ballast, BALLAST);
      } catch (error) {
        if (errnoOf(error) !== 'ENOSPC') throw error;
      }
    };
    topUp();
    const timer = setInterval(topUp, 10);
    await wait().finally(() => clearInterval(timer));
    closeSync(ballast);
    rmSync(path);
    this.#fullDisks.push([since, Date.now()]);
  }
}

function required(found: unknown, what: string): void {
  if (!found) throw new Error(`No ${what} came, so the platform has stalled.`);
}
