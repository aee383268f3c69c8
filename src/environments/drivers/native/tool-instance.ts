import { type JsonObject, stringifyJson } from '../../../contract/json.ts';
import type { ServedTask } from '../../../tasks/task-set.ts';
import type { WorkerPool } from '../../workers/pool.ts';
import type { WorkerReply } from '../../workers/protocol.ts';
import type { Worker } from '../../workers/worker.ts';

/** An episode's instance of the tools class. It takes a worker at its first use, so an idle episode costs none. */
export class ToolInstance {
  readonly #pool: WorkerPool;
  readonly #task: ServedTask;
  #worker: Worker | undefined;

  constructor(pool: WorkerPool, task: ServedTask) {
    this.#pool = pool;
    this.#task = task;
  }

  call(name: string, args: JsonObject, deadline: number): Promise<WorkerReply> {
    return this.#request(stringifyJson({ op: 'call', name, arguments: args }), deadline);
  }

  respond(text: string, deadline: number): Promise<WorkerReply> {
    return this.#request(JSON.stringify({ op: 'respond', text }), deadline);
  }

  async state(deadline: number): Promise<unknown> {
    return (await this.#request('{"op":"state"}', deadline)).result;
  }

  /** Lets the instance clean up, and frees its worker. The episode is over by now, so a failure changes nothing. */
  async close(): Promise<void> {
    const worker = this.#worker;
    if (!worker) return;
    this.#worker = undefined;
    await worker.request('{"op":"close"}', Number.POSITIVE_INFINITY).catch(() => worker.kill());
    this.#pool.release(worker);
  }

  async #request(request: string, deadline: number): Promise<WorkerReply> {
    if (!this.#worker) {
      this.#worker = await this.#pool.acquire(deadline);
      await this.#worker.request(`{"op":"open","task":${this.#task.json}}`, deadline);
    }
    return this.#worker.request(request, deadline);
  }
}
