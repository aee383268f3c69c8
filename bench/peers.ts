import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { killAll, withDescendants } from '../src/isolation/members.ts';
import { virtualEnvironment } from '../test/support/machine/python.ts';
import { PLAIN_ENV } from './site.ts';

export const OPENENV = 'openenv==0.10.0';

/** With no telemetry. */
export const PEER_ENV = {
  ...PLAIN_ENV,
  DO_NOT_TRACK: 'true',
  FASTMCP_CHECK_FOR_UPDATES: 'off',
  GRADIO_ANALYTICS_ENABLED: 'False',
  HF_HUB_DISABLE_TELEMETRY: '1',
  MLFLOW_DISABLE_TELEMETRY: 'true',
};

export interface Peer {
  pid: number;
  url: string;
}

/** Runs a server, which prints its URL, for as long as `work` takes. */
export async function withPeer<Result>(command: string[], work: (peer: Peer) => Promise<Result>): Promise<Result> {
  const [program = '', ...args] = command;
  const server = spawn(program, args, { env: PEER_ENV, stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const ended = once(server, 'exit').then(() => Promise.reject(new Error(`${command.join(' ')} ended.`)));
    const [url] = await Promise.race([once(createInterface(server.stdout), 'line'), ended]);
    return await work({ pid: server.pid ?? -1, url });
  } finally {
    await killAll(() => withDescendants(({ pid }) => pid === server.pid));
  }
}

export async function pythonWith(requirement: string): Promise<string[]> {
  return [join((await virtualEnvironment(requirement)).VIRTUAL_ENV, 'bin', 'python'), '-B'];
}

export async function referenceCommand(kind: 'sync' | 'async' | 'tools', taskFile: string): Promise<string[]> {
  return [...(await pythonWith(OPENENV)), 'bench/peers/reference.py', kind, taskFile];
}
