import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { findProgram } from '../../files/paths.ts';
import { SYSTEM_PATH } from '../../isolation/process-tree.ts';

/** Where slirp4netns answers DNS queries. */
export const RESOLVER = '10.0.2.3';

export function findSlirp(): string | undefined {
  return findProgram('slirp4netns', `${process.env.PATH}:${SYSTEM_PATH}`);
}

/**
 * Gives a container a way out, as if through NAT. Sharing the machine's network instead would share its loopback, and
 * with that every other episode's servers. It resolves to a promise of the link's end, and a way to end it.
 */
export async function connect(pid: number): Promise<{ lost: Promise<unknown>; close(): void }> {
  const program = findSlirp();
  if (!program) throw new Error('a workspace with a network needs slirp4netns, which is not installed');
  const safeguards = ['--disable-host-loopback', '--enable-sandbox', '--enable-seccomp'];
  const args = ['--configure', '--mtu=65520', ...safeguards, '--exit-fd=0', '--ready-fd=3', String(pid), 'eth0'];
  const slirp = spawn(program, args, { cwd: '/', env: {}, stdio: ['pipe', 'ignore', 'pipe', 'pipe'], detached: true });
  const complaint = text(slirp.stderr as Readable);
  const lost = once(slirp, 'exit');
  const isReady = await Promise.race([
    once(slirp.stdio[3] as Readable, 'data').then(() => true),
    lost.then(() => false),
  ]);
  if (!isReady) throw new Error(`slirp4netns failed (${(await complaint).trim().replaceAll('\n', '; ')})`);
  return { lost, close: () => slirp.kill('SIGKILL') };
}
