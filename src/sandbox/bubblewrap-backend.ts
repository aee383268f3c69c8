import { ForkServer } from './fork-server.ts';
import { type BubblewrapProvider, forkServerCommand } from './launch.ts';
import { type Backend, type RunRequest, type RunResponse, timeoutMs } from './protocol.ts';
import { planFor, responseTo } from './run-plan.ts';

/** Each concurrent run has a fork server to itself, so one that dies costs at most one run. Idle ones are reused. */
export class BubblewrapBackend implements Backend {
  readonly #provider: BubblewrapProvider;
  readonly #scratchDir: string;
  readonly #all = new Set<ForkServer>();
  #idle: ForkServer[] = [];
  #command?: Promise<string[]>;
  #closed = false;

  constructor(provider: BubblewrapProvider, scratchDir: string) {
    this.#provider = provider;
    this.#scratchDir = scratchDir;
  }

  async run(request: RunRequest): Promise<RunResponse> {
    const plan = planFor(request);
    const server = this.#idle.pop() ?? (await this.#start());
    const report = await server.run(plan, timeoutMs(request));
    if (this.#all.has(server)) this.#idle.push(server);
    return responseTo(report);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#command?.catch(() => {});
    await Promise.all([...this.#all].map((server) => server.kill()));
  }

  async #start(): Promise<ForkServer> {
    this.#command ??= forkServerCommand(this.#provider, this.#scratchDir).catch((error) => {
      this.#command = undefined;
      throw error;
    });
    const command = await this.#command;
    if (this.#closed) throw new Error('it has been closed');
    const server = new ForkServer(command);
    this.#all.add(server);
    void server.ended.then(() => {
      this.#all.delete(server);
      this.#idle = this.#idle.filter((other) => other !== server);
    });
    return server;
  }
}
