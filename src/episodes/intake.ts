import { RequestError } from './request-error.ts';

/** Holds new episodes back while too many ended ones wait to be stored. Those under way go on. */
export class Intake {
  readonly #waiting = new Set<() => void>();
  #isHeld = false;

  get isHeld(): boolean {
    return this.#isHeld;
  }

  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    if (!isHeld) for (const letIn of this.#waiting) letIn();
  }

  untilReleased(timeoutMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiting.delete(letIn);
        const problem = 'Too many episodes are waiting for the Trainplane server to store them.';
        reject(new RequestError('CAPACITY_REACHED', `${problem} Reset again later, and check that it is up.`));
      }, timeoutMs);
      const letIn = () => {
        clearTimeout(timer);
        this.#waiting.delete(letIn);
        resolve();
      };
      this.#waiting.add(letIn);
    });
  }
}
