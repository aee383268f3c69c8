// The code sandbox: a Sandbox Fusion server, which runs code itself or passes it to an external one.
import { createServer } from 'node:http';
import { messageOf } from '../contract/errors.ts';
import { LOOPBACK, listenAs } from '../isolation/listen.ts';
import { BubblewrapBackend } from './bubblewrap-backend.ts';
import { FusionBackend } from './fusion-backend.ts';
import type { BubblewrapProvider } from './launch.ts';
import { MAX_WAITING } from './limits.ts';
import { probeBubblewrap } from './probe.ts';
import { Queue } from './queue.ts';
import { sandboxRoutes, tokenPath } from './routes.ts';

/** An external server, named by its base URL, is reached through ours so that its faults are counted. */
export type SandboxProvider = BubblewrapProvider | { kind: 'fusion'; url: string };

export interface SandboxOptions {
  provider: SandboxProvider;
  /** How clients reach this machine; by default, by loopback. */
  host?: string;
  token: string;
  /** How many runs may be under way at once. */
  concurrency: number;
  /** The caller removes it, after `close`. */
  scratchDir: string;
  /** Called when a run is asked for, before it queues. */
  onStart?(): void;
  /** Called for each SandboxError and each 504. `startedAt` is when the run was asked for, in epoch milliseconds. */
  onFault(message: string, startedAt: number): void;
  /** Called for each other answer to a run. */
  onResult?(): void;
}

export interface SandboxServer {
  /** Safe to log. */
  origin: string;
  /** The base URL for clients that send the token as a Bearer header. */
  endpoint: string;
  /** Ends in /run_code, and holds the token. Without that ending it is a base URL. */
  fusionUrl: string;
  close(): Promise<void>;
}

/** Starts no process until code arrives. Those that it starts end with this one. */
export async function startSandbox(options: SandboxOptions): Promise<SandboxServer> {
  const { provider, host = LOOPBACK, token, concurrency, scratchDir } = options;
  const backend =
    provider.kind === 'fusion' ? new FusionBackend(provider.url) : new BubblewrapBackend(provider, scratchDir);
  const server = createServer({ keepAliveTimeout: 600_000 });
  const onFault = (message: string, startedAt: number) => {
    // Runs that closing cuts short are nobody's fault.
    if (server.listening) options.onFault(message, startedAt);
  };
  const { onStart, onResult } = options;
  server.on('request', sandboxRoutes({ backend, queue: new Queue(concurrency), token, onStart, onFault, onResult }));
  const origin = `http://${await listenAs(server, host, { backlog: MAX_WAITING })}`;
  return {
    origin,
    endpoint: origin,
    fusionUrl: `${origin}${tokenPath(token)}/run_code`,
    async close() {
      server.close();
      server.closeAllConnections();
      await backend.close();
    },
  };
}

/** Undefined if the provider works; otherwise a sentence that says what is wrong. */
export async function probeSandbox(provider: SandboxProvider): Promise<string | undefined> {
  try {
    await (provider.kind === 'fusion' ? new FusionBackend(provider.url).ping() : probeBubblewrap(provider));
    return undefined;
  } catch (error) {
    return `The sandbox does not work: ${messageOf(error)}.`;
  }
}
