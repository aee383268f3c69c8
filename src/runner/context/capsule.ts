// What the runner and the nodes' agents find out for themselves, on a machine that the server has never seen.

import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Obstacle } from '../../client/call-failures.ts';
import { whileServerIsAway } from '../../client/retry.ts';
import { Transport } from '../../client/transport.ts';
import {
  CAPSULE_VARIABLES,
  runsOnServer,
  UNREACHABLE_FILE,
  type Unreachable,
} from '../../contract/api/runner-config.ts';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { Confinement } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import type { Runtime } from '../../contract/runtime.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { LOOPBACK } from '../../isolation/listen.ts';
import { probeConfinement } from '../../isolation/probe.ts';
import { detectRuntimeOrNode } from '../../isolation/runtime.ts';
import type { RunnerContext } from './context.ts';
import { SETUP_TIMEOUT_MS } from './fetch.ts';

const CONNECT_LIMIT_MS = 3000;

/** The run's spec, as it holds on this machine. */
export async function fetchSpec(context: RunnerContext, signal: AbortSignal): Promise<JobSpec> {
  const { config, server } = context;
  if ('url' in config.server) await firstContact(context, config.server.url, signal);
  const spec = await whileServerIsAway(server.spec, { forMs: SETUP_TIMEOUT_MS, signal });
  if (runsOnServer(config)) return spec;
  if (config.confinement) config.confinement = await confinementHere(config.confinement);
  // Where the one node is this machine, nothing of the run need listen on the network.
  if (!spec.containers && spec.resources.nodes === 1) context.host = LOOPBACK;
  const runtime = spec.containers ? await runtimeOfImage(spec) : spec.runtime;
  return { ...spec, runtime: withCapsule(runtime) };
}

/** A server that is up reads the note that this leaves, and so tells a wrong address from its own restart. */
async function firstContact(context: RunnerContext, url: string, signal: AbortSignal): Promise<void> {
  const note = join(context.privateDir, UNREACHABLE_FILE);
  const onFailure = (failure: Unreachable) => writeJsonFile(note, failure);
  const ownAddress = await reachServer(url, { forMs: SETUP_TIMEOUT_MS, signal, onFailure });
  rmSync(note, { force: true });
  context.host = process.env[CAPSULE_VARIABLES.address] || ownAddress;
}

/** Gives this machine's address on the way there, or throws what to set. */
export async function reachServer(
  url: string,
  { forMs, signal, onFailure }: { forMs: number; signal?: AbortSignal; onFailure?(failure: Unreachable): void },
): Promise<string> {
  const { hostname, port, protocol } = new URL(url);
  const startedAt = Date.now();
  for (;;) {
    const socket = connect(Number(port || (protocol === 'https:' ? 443 : 80)), hostname.replace(/^\[|\]$/g, ''));
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_LIMIT_MS) });
      const ownAddress = socket.localAddress ?? '';
      await new Transport(() => ({ url })).json('GET', '/api/health');
      return ownAddress;
    } catch (error) {
      const message =
        error instanceof Obstacle
          ? `The job's node cannot use the server. ${error.message}`
          : `The job's node cannot reach the server at ${url} (${whyUnreachable(error)}). In server.yaml, set "public_url" to an address ` +
            'that nodes can reach, and "host" so that the server listens there.';
      const failingForMs = Date.now() - startedAt;
      if (failingForMs > forMs) throw new TrainplaneError('failed', message);
      onFailure?.({ failingForMs, message });
    } finally {
      socket.destroy();
    }
    await sleep(500, undefined, { signal });
  }
}

/** It never falls back on running unconfined. */
export async function confinementHere(wanted: Confinement): Promise<Confinement> {
  const probe = await probeConfinement(wanted);
  if (probe.confinement) return probe.confinement;
  throw new TrainplaneError(
    'isolation_unavailable',
    `This job was admitted to run confined, and where it runs ${probe.problem}. Ask an administrator to fix that.`,
  );
}

function whyUnreachable(error: unknown): string {
  const cause = error instanceof TrainplaneError ? (error.cause ?? error) : error;
  return errnoOf(cause) === 'ABORT_ERR' ? 'no answer' : (errnoOf(cause) ?? messageOf(cause));
}

/** Only plugins use the Python of the runner's image. */
async function runtimeOfImage(spec: JobSpec): Promise<Runtime> {
  const { traitsOf } = await import('../../environments/drivers/catalog/lookup.ts');
  return detectRuntimeOrNode([], (failure) => {
    if (servedEnvironments(spec).some(({ serving }) => traitsOf(serving).needs.python)) throw failure;
  });
}

function withCapsule(runtime: Runtime): Runtime {
  const isHere = runtime.python && existsSync(runtime.python.executable);
  return {
    ...runtime,
    node: process.execPath,
    python: isHere ? runtime.python : undefined,
    mounts: [...runtime.mounts.filter((path) => existsSync(path)), INSTALL_ROOT],
  };
}
