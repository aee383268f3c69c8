import { RECOVERY_STREAK, Recovery } from '../../contract/recovery.ts';
import { EpisodeFault } from '../fault.ts';
import { type HostOptions, PluginHost } from './host.ts';
import type { OutgoingRequest, PluginDescription, WorkerReply } from './protocol.ts';
import type { Terms, Worker } from './worker.ts';

/** Loading may import PyTorch and read a model. */
const LOAD_TIMEOUT_MS = 300_000;
/** Few enough that a burst of quick calls is served by reuse, not by a worker each. */
const MAX_STARTING = 2;
const IDLE_WORKERS_KEPT = 64;
const TRIM_INTERVAL_MS = 600_000;
/** Longer than a worker takes to come back from an episode that has ended. */
const FULL_FOR_MS = 2000;

type Waiter = (granted: Worker | EpisodeFault) => void;

/** Long-lived workers of one plugin entry, each lent to one episode at a time. It grows with demand. */
export class WorkerPool {
  readonly #options: HostOptions;
  readonly #idle: Worker[] = [];
  readonly #waiting = new Set<Waiter>();
  readonly #trimmer = setInterval(() => this.#trim(), TRIM_INTERVAL_MS).unref();
  readonly #fullness: Recovery;
  #host: PluginHost | undefined;
  #lent = 0;
  #starting = 0;
  /** Since the last trim. So many workers were never needed in that time. */
  #fewestIdle = 0;
  #fullTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: HostOptions) {
    this.#options = options;
    // The first episodes of a step that is too large never wait, so they alone must not end the alert.
    this.#fullness = new Recovery(Math.max(RECOVERY_STREAK, 2 * options.maxWorkers));
  }

  /** Starts the first worker, so that a plugin that cannot load stops the run before it begins. */
  async load(): Promise<PluginDescription> {
    const { worker, description } = await this.#startWorker();
    this.#idle.push(worker);
    return description;
  }

  /** Borrows a worker for one request. */
  async request(request: OutgoingRequest, deadline: number, terms?: Terms): Promise<WorkerReply> {
    const worker = await this.acquire(deadline);
    return worker.request(request, deadline, terms).finally(() => this.release(worker));
  }

  async acquire(deadline: number): Promise<Worker> {
    const askedAt = Date.now();
    const worker = await this.#lend(deadline).finally(
      () => Date.now() - askedAt >= FULL_FOR_MS && this.#fullness.stumble(),
    );
    if (this.#fullness.succeed()) this.#options.onFull?.(false);
    return worker;
  }

  async #lend(deadline: number): Promise<Worker> {
    for (let worker = this.#idle.pop(); worker; worker = this.#idle.pop()) {
      this.#fewestIdle = Math.min(this.#fewestIdle, this.#idle.length);
      if (!worker.isAlive) continue;
      this.#lent += 1;
      return worker;
    }
    const granted = await new Promise<Worker | EpisodeFault>((resolve) => {
      const giveUp = () =>
        waiter(
          new EpisodeFault(
            this.#options.role,
            `no worker was free in time (${this.#lent} are busy, and max_workers is ${this.#options.maxWorkers})`,
          ),
        );
      const timer = setTimeout(giveUp, deadline - Date.now());
      const waiter: Waiter = (result) => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
        resolve(result);
      };
      this.#waiting.add(waiter);
      this.#grow();
      this.#watchForFull();
    });
    if (granted instanceof EpisodeFault) throw granted;
    return granted;
  }

  /** Every acquired worker must come back, dead or alive. */
  release(worker: Worker): void {
    this.#lent -= 1;
    if (this.#options.isSingleUse) worker.kill();
    if (worker.isAlive) this.#offer(worker);
    else this.#grow();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#trimmer);
    clearTimeout(this.#fullTimer);
    await this.#host?.close();
  }

  #offer(worker: Worker): void {
    const [waiter] = this.#waiting;
    if (!waiter) return void this.#idle.push(worker);
    this.#lent += 1;
    waiter(worker);
  }

  /** It goes on looking for as long as anyone waits. */
  #watchForFull(): void {
    const { onFull, maxWorkers } = this.#options;
    if (!onFull || this.#fullTimer) return;
    const [first] = this.#waiting;
    this.#fullTimer = setTimeout(() => {
      if (first && this.#waiting.has(first) && this.#lent >= maxWorkers && this.#fullness.fail()) onFull(true);
      this.#fullTimer = undefined;
      if (this.#waiting.size > 0) this.#watchForFull();
    }, FULL_FOR_MS).unref();
  }

  #grow(): void {
    const wanted = Math.min(this.#waiting.size, MAX_STARTING, this.#options.maxWorkers - this.#lent);
    while (this.#starting < wanted) {
      this.#starting += 1;
      void this.#startWorker()
        .then(
          ({ worker }) => this.#offer(worker),
          (error) => [...this.#waiting][0]?.(this.#asFault(error)),
        )
        .finally(() => {
          this.#starting -= 1;
          this.#grow();
        });
    }
  }

  async #startWorker(): Promise<{ worker: Worker; description: PluginDescription }> {
    if (this.#isClosed) throw new EpisodeFault('server', 'it is shutting down');
    if (!this.#host?.isAlive) this.#host = new PluginHost(this.#options);
    const worker = await this.#host.spawnWorker(LOAD_TIMEOUT_MS);
    try {
      const { result } = await worker.request({ op: 'load' }, Number.POSITIVE_INFINITY, { timeoutMs: LOAD_TIMEOUT_MS });
      return { worker, description: result as PluginDescription };
    } catch (error) {
      worker.kill();
      throw error;
    }
  }

  #asFault(error: unknown): EpisodeFault {
    if (error instanceof EpisodeFault) return error;
    return new EpisodeFault(this.#options.role, 'its worker process did not start', String(error));
  }

  #trim(): void {
    for (const worker of this.#idle.splice(0, Math.max(0, this.#fewestIdle - IDLE_WORKERS_KEPT))) worker.kill();
    this.#fewestIdle = this.#idle.length;
  }
}
