import type { FaultRecord } from '../contract/episode.ts';
import type { FaultPolicy, Ruling } from '../contract/job-spec.ts';

/** Watches the share of faults among the latest episodes, or sandbox runs: an alert first, and a stop only if it lasts. */
export class FaultRate {
  readonly #policy: FaultPolicy;
  readonly #subject: string;
  /** Whose fault each was, or undefined for one that went well. */
  readonly #latest: (string | undefined)[] = [];
  #faults = 0;
  #hasAlerted = false;
  #tooHighSince: number | undefined;

  constructor(policy: FaultPolicy, subject: 'episodes' | 'sandbox runs') {
    this.#subject = subject;
    this.#policy = policy;
  }

  observe(faultOf: FaultRecord['source'] | undefined, now: number): Ruling | undefined {
    const { window, rate, action, grace_s: grace } = this.#policy;
    if (action === 'off') return undefined;
    this.#latest.push(faultOf);
    if (faultOf) this.#faults += 1;
    if (this.#latest.length > window && this.#latest.shift()) this.#faults -= 1;
    // Against the whole window even before it is full, so that one early fault is no rate.
    if (this.#faults < rate * window) {
      this.#tooHighSince = undefined;
      if (this.#faults === 0) this.#hasAlerted = false;
      return undefined;
    }

    this.#tooHighSince ??= now;
    const sources = [...new Set(this.#latest.filter(Boolean))].join(' and the ');
    const facts = `${this.#faults} of the last ${this.#latest.length} ${this.#subject} faulted, because of the ${sources}.`;
    if (!this.#hasAlerted) {
      this.#hasAlerted = true;
      const threat = action === 'stop' ? ` The run will be stopped if that lasts ${grace} s.` : '';
      return { action: 'warn', message: `${facts}${threat}` };
    }
    const isOverdue = action === 'stop' && now - this.#tooHighSince >= grace * 1000;
    return isOverdue
      ? { action: 'stop', message: `Stopped for its fault rate. ${facts} Mend that, then run "tp job resume".` }
      : undefined;
  }
}
