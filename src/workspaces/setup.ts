// What every provider does alike when it prepares an image.

import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { TrainplaneError } from '../contract/errors.ts';
import { GIB } from '../contract/limits.ts';
import { SYSTEM_PATH } from '../isolation/process-tree.ts';
import type { Container } from './provider.ts';
import { Workspace } from './workspace.ts';

/** An image's own is written by its author, and a ".." in it would lead out of the layer that is built for it. */
export function workdirOf(plan: { workdir?: string }, image: { workdir?: string }): string {
  return posix.resolve('/', plan.workdir ?? image.workdir ?? '/workspace');
}

/** The image's own variables win. */
export const DEFAULT_VARIABLES = {
  PATH: SYSTEM_PATH,
  HOME: '/root',
  LANG: 'C.UTF-8',
  // Nobody is there to press a key.
  PAGER: 'cat',
  DEBIAN_FRONTEND: 'noninteractive',
  // A thread for each core of a large machine would pass the limit on processes.
  OMP_NUM_THREADS: '1',
  OPENBLAS_NUM_THREADS: '1',
};

export const SETUP_LIMITS = { memory_bytes: 16 * GIB, disk_bytes: 64 * GIB, processes: 4096 };
const SETUP_MINUTES = 60;
const SHOWN_CHARACTERS = 2000;

export async function runSetup(
  container: Container,
  workdir: string,
  command: string,
  env: Record<string, string>,
): Promise<void> {
  const workspace = new Workspace(container, workdir);
  const variables = { ...env, ...(await lendCertificates(workspace, env)) };
  // Of several lines, only the last one's failure would otherwise count.
  const result = await workspace.run(`exec 2>&1; set -e; ${command}`, {
    timeoutMs: SETUP_MINUTES * 60_000,
    env: variables,
  });
  if (result.exitCode === 0) return;
  const how = result.timedOut
    ? `took over ${SETUP_MINUTES} minutes`
    : result.stoppedBy
      ? `was stopped (${result.stoppedBy})`
      : `exited with ${result.exitCode}`;
  const output = (result.stdout + result.stderr).slice(-SHOWN_CHARACTERS).trim();
  throw new TrainplaneError(
    'failed',
    `The workspace's setup ${how}. Correct it; "tp env check" tries it without a push.\n${output}`.trim(),
  );
}

/** Copies the files of certificates that these variables name, to where no layer keeps them, and gives the new names. */
async function lendCertificates(workspace: Workspace, env: Record<string, string>): Promise<Record<string, string>> {
  const lent: Record<string, string> = {};
  for (const [name, file] of Object.entries(env).filter(([key]) =>
    /^(SSL_CERT_FILE|PIP_CERT|REQUESTS_CA_BUNDLE)$/.test(key),
  )) {
    lent[name] = `/dev/shm/${name}`;
    await workspace.write(lent[name], await readFile(file));
  }
  return lent;
}
