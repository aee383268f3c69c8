import { formatCount, MAX_OPEN_EPISODES } from '../contract/limits.ts';
import { RequestError } from './request-error.ts';

/** How many more episodes a run may start. */
export class Allowance {
  readonly #stopRun: (reason: string) => Promise<void>;
  readonly #reason: string;
  #left: number;
  #lastStep: number | undefined;
  #stopping: Promise<void> | undefined;

  /** `stopRun` resolves once the run is stopping. A trainer that was refused sooner would crash, and seem to be the cause. */
  constructor(limit: number, stopRun: (reason: string) => Promise<void>) {
    this.#left = limit;
    this.#stopRun = stopRun;
    this.#reason =
      `The run has started its ${formatCount(limit)} episodes, so it was stopped. ` +
      'Run "tp job resume" to go on with as many again, or first ask an administrator to raise episode_limit.';
  }

  /** The training step that crosses the limit is still served while the run stops, since trainers save only after a step. */
  take(trainStep: number | undefined): boolean {
    if (this.#left-- > 0) return true;
    this.#stopping ??= this.#stopRun(this.#reason);
    this.#lastStep ??= trainStep;
    return trainStep !== undefined && trainStep === this.#lastStep && this.#left >= -MAX_OPEN_EPISODES;
  }

  async refuse(): Promise<never> {
    await this.#stopping;
    throw new RequestError('CAPACITY_REACHED', this.#reason);
  }
}
