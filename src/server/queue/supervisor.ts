import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { Chores } from './chores.ts';
import { cleanUp } from './clean-up.ts';
import { takeCustody } from './custody.ts';
import { handleOf } from './handle.ts';
import { reconcile } from './reconcile.ts';
import { schedule } from './schedule.ts';

const PASS_INTERVAL_MS = 500;
/** How long work that has failed is left alone. */
const PAUSE_MS = { cleanUp: 60_000, retry: 5000 };

/** Admits and queues a run's pending retry. It is passed in, since admission is built on the queue. */
type Retry = (services: Services, run: RunRow) => Promise<void>;

/** The server's one background loop: it schedules, starts, stops, recovers and cleans up, a pass at a time. */
export class Supervisor {
  readonly #services: Services;
  readonly #onError: (error: unknown) => void;
  readonly #cleaner: Chores;
  readonly #retrier: Chores;
  #timer: NodeJS.Timeout | undefined;
  #current: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;
  /** The runs that an engine is being asked about, or has just been. */
  readonly #busy = new Map<string, Promise<void>>();

  constructor(services: Services, onError: (error: unknown) => void, retry: Retry) {
    this.#onError = onError;
    this.#services = services;
    this.#cleaner = new Chores((run) => cleanUp(services, run), onError, PAUSE_MS.cleanUp);
    this.#retrier = new Chores((run) => retry(services, run), onError, PAUSE_MS.retry);
  }

  start(): void {
    this.#timer = setInterval(() => void this.catchUp(), PASS_INTERVAL_MS);
    void this.catchUp();
  }

  /** Resolves after a pass that began after this call. Callers that come at once share it. */
  catchUp(): Promise<void> {
    if (!this.#timer) return Promise.resolve();
    this.#next ??= this.#current.then(() => {
      this.#next = undefined;
      this.#current = this.#pass().catch(this.#onError);
      return this.#current;
    });
    return this.#next;
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await (this.#next ?? this.#current);
    await Promise.all([...this.#busy.values(), this.#cleaner.idle(), this.#retrier.idle()]);
  }

  async #pass(): Promise<void> {
    const { db, presence } = this.#services;
    if (!(await presence.renew()))
      throw new Error('Another server has this replica id. If its home is a copy, remove state/replica.json.');
    // Scheduling fails on a full disk. The pass goes on, since the steps below free space.
    await schedule(this.#services).catch(this.#onError);
    for (const run of await db.selectFrom('runs').selectAll().where('state', 'in', ACTIVE_STATES).execute()) {
      await this.#supervise(run).catch(this.#onError);
    }
    for (const run of await db.selectFrom('runs').selectAll().where('retry_pending', '=', 1).execute()) {
      if (await takeCustody(this.#services, run).catch(this.#onError)) this.#retrier.begin(run);
    }
    for (const run of await db.selectFrom('runs').selectAll().where('needs_cleanup', '=', 1).execute()) {
      if (await takeCustody(this.#services, run).catch(this.#onError)) this.#cleaner.begin(run);
    }
  }

  async #supervise(run: RunRow): Promise<void> {
    if (!(await takeCustody(this.#services, run))) return;
    if (capabilitiesOf(specOf(run).resources).runsOnServer) await reconcile(this.#services, run);
    else if (!this.#busy.has(run.id)) this.#reconcileApart(run);
  }

  /** An engine that is slow to answer must hold up neither submissions nor the runs on other engines. */
  #reconcileApart(run: RunRow): void {
    const rest = () => {
      const handle = handleOf(run);
      const pauseMs = handle ? this.#services.executors.at(handle.engine).pollMs : 0;
      setTimeout(() => this.#busy.delete(run.id), pauseMs).unref();
    };
    this.#busy.set(run.id, reconcile(this.#services, run).catch(this.#onError).finally(rest));
  }
}
