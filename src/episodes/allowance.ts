import { formatCount } from '../contract/limits.ts';
import { RequestError } from './request-error.ts';

/** How many more episodes a run may start. */
export class Allowance {
  readonly #stopRun: (reason: string) => Promise<void>;
  readonly #reason: string;
  #left: number;
  #stopping: Promise<void> | undefined;

  /** `stopRun` resolves once the run is stopping. A trainer that was refused sooner would crash, and seem to be the cause. */
  constructor(limit: number, stopRun: (reason: string) => Promise<void>) {
    this.#left = limit;
    this.#stopRun = stopRun;
    this.#reason =
      `The run has started its ${formatCount(limit)} episodes, so it was stopped. ` +
      'Run "tp job resume" to go on with as many again, or first ask an administrator to raise episode_limit.';
  }

  /** False if none is left. */
  take(): boolean {
    return this.#left-- > 0;
  }

  async refuse(): Promise<never> {
    this.#stopping ??= this.#stopRun(this.#reason);
    await this.#stopping;
    throw new RequestError('CAPACITY_REACHED', this.#reason);
  }
}
