import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createServer, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { whileServerIsAway } from '../../client/retry.ts';
import { CAPSULE_VARIABLES } from '../../contract/api/runner-config.ts';
import type { NodeLaunch } from '../../contract/executor.ts';
import type { Mount } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { digestOf } from '../../files/digest.ts';
import { listenAs } from '../../isolation/listen.ts';
import type { RunnerContext } from '../context/context.ts';
import { SETUP_TIMEOUT_MS } from '../context/fetch.ts';
import type { TrainerSink } from '../spools/sink.ts';
import type { Trainer, TrainerExit } from '../trainer/trainer.ts';
import { type TrainerPlan, trainerConfig } from '../trainer/trainer-config.ts';
import { NodeLink } from './node-link.ts';
import { type FromNode, openWire, type ToNode } from './wire.ts';

const MAX_HELLO_BYTES = 16 * 1024;
/** Beyond the job's grace, how long a node gets to say that its processes are gone. */
const NODE_TIMEOUT_MS = 30_000;
/** It does not apply where the executor lets nodes wait for a scheduler after their runner has started. */
const JOIN_TIMEOUT_MS = 10 * 60_000;

/** A cluster job's nodes, each with an agent that runs the trainer there. */
export class Nodes {
  readonly #context: RunnerContext;
  readonly #spec: JobSpec;
  readonly #sink: TrainerSink;
  readonly #token = randomBytes(24).toString('hex');
  readonly #server = createServer((socket) => this.#greet(socket));
  readonly #sockets = new Set<Socket>();
  readonly #links = new Map<number, NodeLink>();
  readonly #launchers: Promise<unknown>[] = [];
  #onComplete = () => {};

  constructor(context: RunnerContext, spec: JobSpec, sink: TrainerSink) {
    this.#context = context;
    this.#spec = spec;
    this.#sink = sink;
  }

  /** Has the nodes started, and resolves once all have joined. */
  async gather(stage: NodeLaunch['stage'], mounts: Mount[], signal: AbortSignal): Promise<void> {
    const { config, server, host } = this.#context;
    const complete = new Promise<void>((resolve) => {
      this.#onComplete = resolve;
    });
    const runner = await listenAs(this.#server, host);
    signal.throwIfAborted();
    const late = () =>
      this.#sink.interrupt('failed', `Only ${this.#links.size} of its ${this.#spec.resources.nodes} nodes joined.`);
    const mayQueue = config.nodesMayQueue && stage === 'job';
    const timer = mayQueue ? undefined : setTimeout(late, JOIN_TIMEOUT_MS);
    for (const command of config.nodeLaunchers ?? []) this.#launchers.push(this.#launch(command, runner));
    const ask = () => server.startNodes({ stage, runner, token: this.#token, mounts });
    if (!config.nodeLaunchers) await whileServerIsAway(ask, { forMs: SETUP_TIMEOUT_MS, signal });
    await complete;
    clearTimeout(timer);
    this.#server.close();
  }

  start(plan: TrainerPlan): Trainer {
    const links = [...this.#links.values()];
    const { address = '', freePort: port = 0 } = this.#links.get(0)?.hello ?? {};
    // The first node may know itself by a loopback address. It is then the runner's own.
    const rendezvous = { address: /^(127\.|::1$)/.test(address) ? this.#context.host : address, port };
    const serverUrl = plan.placement.ingest || plan.placement.judge ? this.#context.server.serverUrl() : undefined;
    for (const { hello, send } of links) {
      const config = trainerConfig(this.#context, plan, { rank: hello.rank, rendezvous }, hello.devices);
      send({ type: 'start', order: config, serverUrl });
    }
    const exits = links.map(
      async ({ exited, hello }): Promise<TrainerExit> => ({
        ...((await exited) ?? { code: null, started: true }),
        rank: links.length > 1 ? hello.rank : undefined,
      }),
    );
    const all = Promise.all(exits);
    const firstFailure = exits.map((exit) => exit.then((one) => (one.code === 0 ? all.then(() => one) : one)));
    return {
      exited: Promise.race(firstFailure),
      end: async (graceMs) => {
        for (const { send } of links) send({ type: 'stop', graceMs });
        const timer = setTimeout(() => this.#hangUp(), graceMs + NODE_TIMEOUT_MS);
        await all;
        clearTimeout(timer);
      },
    };
  }

  async close(): Promise<void> {
    this.#server.close();
    this.#hangUp();
    // Were the runner to leave first, Slurm would record the steps as cancelled.
    await Promise.race([Promise.all(this.#launchers), sleep(3000)]);
  }

  #hangUp(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #greet(socket: Socket): void {
    let link: NodeLink | undefined;
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    const send = openWire<FromNode, ToNode>(socket, (message) => {
      if (link) return link.receive(message);
      const { nodes } = this.#spec.resources;
      const isOurs = message.type === 'hello' && digestOf(message.token) === digestOf(this.#token);
      if (!isOurs || !(message.rank >= 0 && message.rank < nodes) || this.#links.has(message.rank))
        return void socket.destroy();
      const masker = nodes > 1 ? this.#context.journal.masker.fork() : undefined;
      link = new NodeLink({ socket, hello: message, send, sink: this.#sink, masker });
      this.#links.set(message.rank, link);
      if (this.#links.size === nodes) this.#onComplete();
    });
    socket.on('data', () => !link && socket.bytesRead > MAX_HELLO_BYTES && socket.destroy());
  }

  async #launch([program = '', ...args]: string[], runner: string): Promise<void> {
    const env = { ...process.env, [CAPSULE_VARIABLES.runner]: runner, [CAPSULE_VARIABLES.token]: this.#token };
    const child = spawn(program, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    const failure = new Promise<string>((resolve) =>
      child.on('error', ({ message }) => resolve(message)).on('close', () => resolve('')),
    );
    const words = (await Promise.all([failure, text(child.stderr)])).join('').trim().slice(-1000);
    if (this.#links.size < this.#spec.resources.nodes)
      this.#sink.interrupt('failed', `Its nodes could not be started. ${words}`);
  }
}
