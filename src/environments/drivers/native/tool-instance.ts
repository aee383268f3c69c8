import type { ServedTask } from '../../../tasks/task-set.ts';
import { EpisodeFault } from '../../fault.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { OutgoingRequest, WorkerReply } from '../../workers/protocol.ts';
import type { Worker } from '../../workers/worker.ts';

/** An episode's instance of the tools class. It takes a worker at its first use, so an idle episode costs none. */
export class ToolInstance {
  readonly #pool: WorkerPool;
  readonly #task: ServedTask;
  #worker: Worker | undefined;
  #isClosed = false;

  constructor(pool: WorkerPool, task: ServedTask) {
    this.#pool = pool;
    this.#task = task;
  }

  async request(request: OutgoingRequest, deadline: number): Promise<WorkerReply> {
    return (this.#worker ?? (await this.#open(deadline))).request(request, deadline);
  }

  /** Lets the instance clean up, and frees its worker. The episode is over by now, so a failure changes nothing. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const worker = this.#worker;
    if (!worker) return;
    this.#worker = undefined;
    await worker.request({ op: 'close' }, Number.POSITIVE_INFINITY).catch(() => worker.kill());
    this.#pool.release(worker);
  }

  async #open(deadline: number): Promise<Worker> {
    const worker = this.#isClosed ? undefined : await this.#pool.acquire(deadline);
    // The episode may be abandoned during a turn. Nobody would give back a worker that it took after that.
    if (!worker || this.#isClosed) {
      if (worker) this.#pool.release(worker);
      throw new EpisodeFault('server', 'the episode was closed');
    }
    this.#worker = worker;
    await worker.request({ op: 'open', task: this.#task }, deadline);
    return worker;
  }
}
