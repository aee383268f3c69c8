import type { ServedTask } from '../../tasks/task-set.ts';
import { EpisodeFault } from '../fault.ts';
import type { WorkerPool } from './pool.ts';
import type { OutgoingRequest, WorkerReply } from './protocol.ts';
import type { Terms, Worker } from './worker.ts';
import type { WorkspaceGrant } from './workspace-calls.ts';

/** The worker that holds an episode's state. It is taken at its first use, so an idle episode costs none. */
export class EpisodeWorker {
  readonly #pool: WorkerPool;
  readonly #task: ServedTask;
  readonly #workspace: WorkspaceGrant | undefined;
  #worker: Worker | undefined;
  #isClosed = false;

  constructor(pool: WorkerPool, task: ServedTask, workspace?: WorkspaceGrant) {
    this.#pool = pool;
    this.#task = task;
    this.#workspace = workspace;
  }

  /** For a caller that needs the answer to `open`. Otherwise the first request does this. */
  async open(deadline: number): Promise<WorkerReply> {
    return (await this.#acquire(deadline)).request({ op: 'open', task: this.#task }, deadline, {
      workspace: this.#workspace,
    });
  }

  async request(request: OutgoingRequest, deadline: number, terms?: Terms): Promise<WorkerReply> {
    if (!this.#worker) await this.open(deadline);
    if (!this.#worker) throw closed();
    return this.#worker.request(request, deadline, { ...terms, workspace: this.#workspace });
  }

  /** Lets the episode's code clean up, and frees its worker. The episode is over by now, so a failure changes nothing. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const worker = this.#worker;
    if (!worker) return;
    this.#worker = undefined;
    await worker.request({ op: 'close' }, Number.POSITIVE_INFINITY).catch(() => worker.kill());
    this.#pool.release(worker);
  }

  async #acquire(deadline: number): Promise<Worker> {
    const worker = this.#isClosed ? undefined : await this.#pool.acquire(deadline);
    // The episode may be abandoned during a turn. Nobody would give back a worker that it took after that.
    if (!worker || this.#isClosed) {
      if (worker) this.#pool.release(worker);
      throw closed();
    }
    this.#worker = worker;
    return worker;
  }
}

function closed(): EpisodeFault {
  return new EpisodeFault('server', 'the episode was closed');
}
