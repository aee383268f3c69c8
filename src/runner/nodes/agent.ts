// `node-agent <first rank> [<variable with this node's index>]`: runs the trainer on one node, as its runner says.

import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { CAPSULE_VARIABLES } from '../../contract/api/runner-config.ts';
import { messageOf } from '../../contract/errors.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { freePort } from '../../isolation/listen.ts';
import { confinementHere, reachServer } from '../context/capsule.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { prepareGpus } from '../trainer/prepare-gpus.ts';
import { NodeTrainer } from '../trainer/trainer.ts';
import { type FromNode, openWire, type ToNode } from './wire.ts';

const CONNECT_ATTEMPTS = 30;
const CONTACT_TIMEOUT_MS = 30_000;

const [firstRank, indexVariable] = process.argv.slice(2);
const rank = Number(firstRank) + Number(indexVariable ? process.env[indexVariable] : 0);
let trainer: NodeTrainer | undefined;
let running: Promise<void> | undefined;
const dismissal = new AbortController();

void connectToRunner(process.env[CAPSULE_VARIABLES.runner] ?? '').then(obey);

async function obey(socket: Socket): Promise<void> {
  const send = openWire<ToNode, FromNode>(socket, (message) => {
    if (message.type === 'start') running = runTrainer(message, socket, send);
    else dismiss(message.graceMs);
  });
  socket.on('drain', () => trainer?.resumeOutput());
  socket.on('close', () => {
    dismiss(0);
    void Promise.resolve(running).then(() => process.exit());
  });
  process.on('SIGTERM', () =>
    send({ type: 'interrupt', state: 'stopped', reason: 'Its node was sent SIGTERM.', cause: 'preempted' }),
  );
  send({
    type: 'hello',
    token: process.env[CAPSULE_VARIABLES.token] ?? '',
    rank,
    address: socket.localAddress ?? '',
    freePort: await freePort(),
    devices: (process.env.CUDA_VISIBLE_DEVICES ?? '').split(',').filter(Boolean),
  });
}

async function runTrainer(
  { order, serverUrl }: Extract<ToNode, { type: 'start' }>,
  socket: Socket,
  send: (message: FromNode) => boolean,
): Promise<void> {
  // A runner of 0.2.0 says only whether the job has real GPUs.
  const { hasRealGpus = false } = order.profile as { hasRealGpus?: boolean };
  const config = { ...order, realGpus: order.realGpus ?? Number(hasRealGpus) };
  const sink: TrainerSink = {
    output: (text) => send({ type: 'output', text }) || socket.destroyed,
    notice: (line) => send({ type: 'notice', line }),
    alert: (alert) => send({ type: 'alert', alert }),
    hardware: (report) => send({ type: 'hardware', report }),
    interrupt: (state, reason) => send({ type: 'interrupt', state, reason }),
  };
  let exit = { code: 1, started: false };
  try {
    if (serverUrl) await reachServer(serverUrl, { forMs: CONTACT_TIMEOUT_MS });
    const confinement = config.confinement && (await confinementHere(config.confinement));
    await withTemporaryFolder(tmpdir(), async (scratchDir) => {
      await prepareGpus({ ...config, confinement }, scratchDir, sink, dismissal.signal);
      if (dismissal.signal.aborted) return;
      trainer = new NodeTrainer({ ...config, confinement }, scratchDir, sink);
      exit = await trainer.exited;
      await trainer.end(0);
    });
  } catch (error) {
    if (!dismissal.signal.aborted) sink.interrupt('failed', messageOf(error));
  }
  // The engine tells a kill for memory only of a container that failed.
  process.exitCode = exit.code;
  send({ type: 'exited', ...exit });
  socket.end();
}

function dismiss(graceMs: number): void {
  dismissal.abort();
  trainer?.resumeOutput();
  void trainer?.end(graceMs);
}

async function connectToRunner(address: string): Promise<Socket> {
  const { hostname, port } = new URL(`tcp://${address}`);
  for (let attempt = 1; ; attempt++) {
    const attempted = connect(Number(port), hostname.replace(/^\[|\]$/g, ''));
    try {
      await once(attempted, 'connect', { signal: AbortSignal.timeout(3000) });
      return attempted;
    } catch (error) {
      attempted.destroy();
      if (attempt < CONNECT_ATTEMPTS) await sleep(500);
      else {
        console.error(
          `Rank ${rank} cannot reach its runner at ${address} (${messageOf(error)}). Let a job's nodes reach each other, on any port.`,
        );
        process.exit(1);
      }
    }
  }
}
