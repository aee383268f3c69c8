import { ACTIVE_STATES } from '../../contract/run-state.ts';
import type { Services } from '../services.ts';
import { reconcile } from './reconcile.ts';
import { schedule } from './schedule.ts';

const PASS_INTERVAL_MS = 500;

/** The server's one background loop: it schedules, starts, stops, recovers and cleans up, a pass at a time. */
export class Supervisor {
  readonly #services: Services;
  #onError: ((error: unknown) => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #current: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(services: Services) {
    this.#services = services;
  }

  start(onError: (error: unknown) => void): void {
    this.#onError = onError;
    this.#timer = setInterval(() => void this.catchUp(), PASS_INTERVAL_MS);
    void this.catchUp();
  }

  /** Resolves after a pass that began after this call. Callers that come at once share it. */
  catchUp(): Promise<void> {
    if (!this.#onError) return Promise.resolve();
    this.#next ??= this.#current.then(() => {
      this.#next = undefined;
      this.#current = this.#pass().catch(this.#onError);
      return this.#current;
    });
    return this.#next;
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await (this.#next ?? this.#current);
  }

  async #pass(): Promise<void> {
    const { db, executor } = this.#services;
    await schedule(this.#services);
    for (const run of await db.selectFrom('runs').selectAll().where('state', 'in', ACTIVE_STATES).execute()) {
      await reconcile(this.#services, run).catch(this.#onError);
    }
    for (const { id } of await db.selectFrom('runs').select('id').where('needs_cleanup', '=', 1).execute()) {
      await executor.destroy(id).catch(this.#onError);
      await db.updateTable('runs').set({ needs_cleanup: 0 }).where('id', '=', id).execute();
    }
  }
}
