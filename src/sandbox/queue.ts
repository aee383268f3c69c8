import PQueue from 'p-queue';
import { MAX_WAITING } from './limits.ts';
import { Overloaded } from './protocol.ts';

/** Runs a limited number of tasks at once. It throws `Overloaded` if too many wait, or one waits too long. */
export class Queue {
  readonly #tasks: PQueue;

  constructor(concurrency: number) {
    this.#tasks = new PQueue({ concurrency });
  }

  async run<Result>(maxWaitSeconds: number, task: () => Promise<Result>): Promise<Result> {
    if (this.#tasks.size >= MAX_WAITING) throw new Overloaded(`${MAX_WAITING} requests are waiting already`);
    // p-queue's own timeout limits the run. This one limits only the wait.
    const waiting = new AbortController();
    const giveUp = () => waiting.abort(new Overloaded(`a request waited ${maxWaitSeconds} s for its turn`));
    const timer = setTimeout(giveUp, maxWaitSeconds * 1000);
    const start = () => {
      clearTimeout(timer);
      return task();
    };
    return this.#tasks.add(start, { signal: waiting.signal });
  }
}
