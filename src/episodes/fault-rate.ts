// Faults do not arrive evenly: timeouts end last in a step, and crashes first. So the rate is taken over a whole step.
// Time alone never stops a run either, since a trainer may generate for minutes. Faults must go on after the grace.
import type { FaultRecord } from '../contract/episode.ts';
import type { FaultPolicy, Ruling } from '../contract/job-spec.ts';
import type { Activity } from './activity.ts';

/** Below this share of the rate that is allowed, a run has recovered, and its next outage gets an alert of its own. */
const RECOVERED = 0.25;

export interface Fault {
  source: FaultRecord['source'];
  /** When the request that failed began, in epoch milliseconds. A batch opens its episodes long before that. */
  startedAt: number;
}

/** Watches the share of faults among episodes, or sandbox runs: an alert first, and a stop only if it lasts. */
export class FaultRate {
  readonly #policy: FaultPolicy;
  readonly #subject: string;
  readonly #activity: Activity;
  #ended = 0;
  /** Those within the latest step's worth, each with its place among all that have ended. */
  readonly #faults: { place: number; source: Fault['source'] }[] = [];
  #lastSuccessAt = 0;
  /** How many began after the last success, and faulted. A step's own timeouts began before it. */
  #streak = 0;
  readonly #highRate: Grace;
  readonly #outage: Grace;
  #hasAlerted = false;

  /** `subject` is what messages call them, such as "episodes". */
  constructor(policy: FaultPolicy, subject: string, activity: Activity) {
    this.#subject = subject;
    this.#policy = policy;
    this.#activity = activity;
    this.#highRate = new Grace(policy.grace_s * 1000);
    this.#outage = new Grace(policy.grace_s * 1000);
  }

  /** Whether it has warned of an outage from which the run has not yet recovered. */
  get isAlerting(): boolean {
    return this.#hasAlerted;
  }

  /** Takes each that has ended, with no argument if it went well. */
  observe(fault?: Fault): Ruling | undefined {
    const { window, rate, action } = this.#policy;
    if (action === 'off') return undefined;
    // The window is the least that is judged, even before it is full, so that one early fault is no rate.
    const size = Math.max(window, this.#activity.stepSize);
    this.#count(fault, size);
    const isHigh = this.#faults.length >= rate * size;
    if (!fault && this.#faults.length < RECOVERED * rate * size) this.#hasAlerted = false;
    if (!isHigh) this.#highRate.reset();
    if (!fault) return undefined;

    const staysHigh = isHigh && this.#highRate.countFault(Date.now()) >= rate * size;
    const isOutage = this.#confirmsOutage(isHigh);
    if (!isHigh && !isOutage) return undefined;
    const [faults, among] = isHigh ? [this.#faults.length, Math.min(size, this.#ended)] : [this.#streak, this.#streak];
    const facts = () => `${faults} of the last ${among} ${this.#subject} faulted, because of the ${this.#sources()}.`;
    if (!this.#hasAlerted) {
      this.#hasAlerted = true;
      const threat = action === 'stop' ? ' The run will be stopped if that goes on.' : '';
      return { action: 'warn', message: `${facts()}${threat}` };
    }
    return action === 'stop' && (staysHigh || isOutage)
      ? { action: 'stop', message: `Stopped for its fault rate. ${facts()} Fix that, then run "tp job resume".` }
      : undefined;
  }

  #count(fault: Fault | undefined, size: number): void {
    this.#ended += 1;
    if (fault) {
      this.#faults.push({ place: this.#ended, source: fault.source });
      if (fault.startedAt >= this.#lastSuccessAt) this.#streak += 1;
    } else {
      this.#lastSuccessAt = Date.now();
      this.#streak = 0;
      this.#outage.reset();
    }
    while ((this.#faults[0]?.place ?? Infinity) <= this.#ended - size) this.#faults.shift();
  }

  /** Where each fault takes a timeout, a whole step of them could take hours. So it is enough that nothing works. */
  #confirmsOutage(isHigh: boolean): boolean {
    const { window, rate } = this.#policy;
    if (this.#streak < rate * window) return false;
    const afterGrace = this.#outage.countFault(this.#activity.activeMs);
    // Those still open may yet go well, so a few early faults among many are no proof.
    const needed = Math.max(1, Math.min(window, rate * this.#activity.open));
    return afterGrace >= needed && (isHigh || this.#streak >= window);
  }

  #sources(): string {
    return [...new Set(this.#faults.map(({ source }) => source))].join(' and the ');
  }
}

/** A grace period that begins with the first fault it is shown. */
class Grace {
  readonly #ms: number;
  #since: number | undefined;
  #faultsAfter = 0;

  constructor(ms: number) {
    this.#ms = ms;
  }

  /** Gives how many faults have come since the period ran out. `clock` is in milliseconds. */
  countFault(clock: number): number {
    this.#since ??= clock;
    if (clock - this.#since >= this.#ms) this.#faultsAfter += 1;
    return this.#faultsAfter;
  }

  reset(): void {
    this.#since = undefined;
    this.#faultsAfter = 0;
  }
}
