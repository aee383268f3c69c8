import { once } from 'node:events';
import { PassThrough, type Readable, Writable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import type { KubernetesClient } from '../../../executors/kubernetes/client.ts';
import { CONTAINERS } from './manifest.ts';

/** The first version of the protocol that can close standard input. Kubernetes speaks it from 1.30. */
const PROTOCOL = 'v5.channel.k8s.io';
const [STDIN, CLOSE] = [0, 255];
/** Load balancers drop a connection that is quiet for a minute. */
const KEEP_ALIVE_MS = 20_000;

export interface Exec {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Undefined if the connection ended without one. */
  exitCode: Promise<number | undefined>;
  /** From now on output is held for its reader, so that one who has stopped reading does not hold up the end. */
  drain(): void;
  close(): void;
}

/** Runs a command in a pod's relay. The library's own streams would buffer without bound in both directions. */
export async function execInRelay(client: KubernetesClient, namespace: string, pod: string, command: string[]) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  let status: V1Status | undefined;
  const socket = await client.call(({ exec }) =>
    exec
      .exec(namespace, pod, CONTAINERS.relay, command, stdout, stderr, new PassThrough(), false, (last) => {
        status = last;
      })
      .catch((event) => Promise.reject(event.error ?? event)),
  );
  if (socket.protocol !== PROTOCOL) {
    socket.terminate();
    throw new Error('workspaces need Kubernetes 1.30 or later');
  }
  let isDraining = false;
  const pace = () => {
    if (!isDraining && (stdout.writableNeedDrain || stderr.writableNeedDrain)) socket.pause();
    else socket.resume();
  };
  socket.on('message', pace).on('error', () => {});
  for (const stream of [stdout, stderr]) stream.on('drain', pace).on('error', () => {});
  const keepAlive = setInterval(() => socket.ping(), KEEP_ALIVE_MS).unref();
  const closed = new Promise((resolve) => socket.once('close', resolve));
  // The library ends both streams once it has the status, and then waits for the server to close.
  const exitCode = Promise.race([closed, once(stdout, 'prefinish').catch(() => closed)]).then(() => {
    clearInterval(keepAlive);
    socket.terminate();
    for (const stream of [stdout, stderr]) stream.end();
    return exitCodeOf(status);
  });
  // Input that comes too late is dropped. The exit code says what happened.
  const stdin = new Writable({
    write: (chunk, _, done) => socket.send(Buffer.concat([Buffer.of(STDIN), chunk]), () => done()),
    final: (done) => socket.send(Buffer.of(CLOSE, STDIN), () => done()),
  });
  const drain = () => {
    isDraining = true;
    pace();
  };
  return { stdin, stdout, stderr, exitCode, drain, close: () => socket.terminate() } satisfies Exec;
}

function exitCodeOf(status: V1Status | undefined): number | undefined {
  if (status?.status === 'Success') return 0;
  const code = status?.details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  return code === undefined ? undefined : Number(code);
}
