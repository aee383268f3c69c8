import type { Ruling, Supervision } from '../../contract/job-spec.ts';

/** Holds a job to the GPUs that it was given: a warning first, and a stop only if it goes on past the grace. */
export class Watchdog {
  readonly #held: number[];
  readonly #policy: Supervision['watchdog'];
  #warnedAt: number | undefined;

  constructor(held: number[], policy: Supervision['watchdog']) {
    this.#held = held;
    this.#policy = policy;
  }

  get isOverused(): boolean {
    return this.#warnedAt !== undefined;
  }

  /** `used` are the GPUs on which the job has a process at `now`, in epoch milliseconds. */
  observe(used: number[], now: number): Ruling | undefined {
    const { action, grace_s: grace } = this.#policy;
    if (action === 'off' || used.every((gpu) => this.#held.includes(gpu))) {
      this.#warnedAt = undefined;
      return undefined;
    }
    const facts = `The job uses ${describe(used)} but holds ${describe(this.#held)}.`;
    if (this.#warnedAt === undefined) {
      this.#warnedAt = now;
      const threat = action === 'stop' ? ` It will be stopped if that lasts ${grace} s.` : '';
      return {
        action: 'warn',
        message: `${facts} Keep to CUDA_VISIBLE_DEVICES, or ask for more with --profile.${threat}`,
      };
    }
    const isOverdue = action === 'stop' && now - this.#warnedAt >= grace * 1000;
    return isOverdue ? { action: 'stop', message: `Stopped by the watchdog. ${facts}` } : undefined;
  }
}

function describe(gpus: number[]): string {
  if (gpus.length === 0) return 'no GPU';
  return `${gpus.length} GPU${gpus.length > 1 ? 's' : ''} (${gpus.join(', ')})`;
}
