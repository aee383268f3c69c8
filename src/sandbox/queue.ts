import { MAX_WAITING } from './limits.ts';
import { Overloaded } from './protocol.ts';

/** Lets a number of tasks run at once. The rest wait their turn, for a while. */
export class Queue {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(concurrency: number) {
    this.#free = concurrency;
  }

  async run<Result>(maxWaitSeconds: number, task: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free -= 1;
    else await this.#turn(maxWaitSeconds);
    try {
      return await task();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free += 1;
    }
  }

  #turn(maxWaitSeconds: number): Promise<void> {
    if (this.#waiting.size >= MAX_WAITING) throw new Overloaded(`${MAX_WAITING} requests are waiting already`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiting.delete(admit);
        reject(new Overloaded(`a request waited ${maxWaitSeconds} s for its turn`));
      }, maxWaitSeconds * 1000);
      const admit = () => {
        clearTimeout(timer);
        this.#waiting.delete(admit);
        resolve();
      };
      this.#waiting.add(admit);
    });
  }
}
