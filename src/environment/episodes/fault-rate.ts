import type { EpisodeRecord } from '../../contract/episode.ts';
import type { FaultPolicy, Ruling } from '../../contract/job-spec.ts';

/** Watches the share of faults among the latest episodes: an alert first, and a stop only if it lasts. */
export class FaultRate {
  readonly #policy: FaultPolicy;
  /** Whose fault each was, or undefined for a scored one. */
  readonly #latest: (string | undefined)[] = [];
  #faults = 0;
  #hasAlerted = false;
  #tooHighSince: number | undefined;

  constructor(policy: FaultPolicy) {
    this.#policy = policy;
  }

  observe({ status, fault }: Pick<EpisodeRecord, 'status' | 'fault'>, now: number): Ruling | undefined {
    const { window, rate, action, grace_s: grace } = this.#policy;
    if (status === 'abandoned' || action === 'off') return undefined;
    this.#latest.push(fault?.source);
    if (fault) this.#faults += 1;
    if (this.#latest.length > window && this.#latest.shift()) this.#faults -= 1;
    // Against the whole window even before it is full, so that one early fault is no rate.
    if (this.#faults < rate * window) {
      this.#tooHighSince = undefined;
      if (this.#faults === 0) this.#hasAlerted = false;
      return undefined;
    }

    this.#tooHighSince ??= now;
    const sources = [...new Set(this.#latest.filter(Boolean))].join(' and the ');
    const facts = `${this.#faults} of the last ${this.#latest.length} episodes faulted, because of the ${sources}.`;
    if (!this.#hasAlerted) {
      this.#hasAlerted = true;
      const threat = action === 'stop' ? ` The run will be stopped if that lasts ${grace} s.` : '';
      return { action: 'warn', message: `${facts} See "tp job samples --status faulted".${threat}` };
    }
    const isOverdue = action === 'stop' && now - this.#tooHighSince >= grace * 1000;
    return isOverdue
      ? { action: 'stop', message: `Stopped for its fault rate. ${facts} Mend that, then run "tp job resume".` }
      : undefined;
  }
}
