import type { RunRow } from '../db/tables.ts';

/** Does one kind of slow work on runs in the background, so that no pass of the supervisor waits for it. */
export class Chores {
  readonly #work: (run: RunRow) => Promise<void>;
  readonly #onError: (error: unknown) => void;
  readonly #pauseMs: number;
  readonly #underWay = new Map<string, Promise<void>>();
  /** For each run whose work failed, when it may be tried again, in epoch milliseconds. */
  readonly #retryAt = new Map<string, number>();

  constructor(work: (run: RunRow) => Promise<void>, onError: (error: unknown) => void, pauseMs: number) {
    this.#work = work;
    this.#onError = onError;
    this.#pauseMs = pauseMs;
  }

  /** Returns at once. It does nothing if the run is being worked on, or if that has just failed. */
  begin(run: RunRow): void {
    if (this.#underWay.has(run.id) || Date.now() < (this.#retryAt.get(run.id) ?? 0)) return;
    this.#retryAt.delete(run.id);
    const work = this.#work(run)
      .catch((error) => {
        this.#retryAt.set(run.id, Date.now() + this.#pauseMs);
        this.#onError(error);
      })
      .finally(() => this.#underWay.delete(run.id));
    this.#underWay.set(run.id, work);
  }

  async idle(): Promise<void> {
    await Promise.all(this.#underWay.values());
  }
}
