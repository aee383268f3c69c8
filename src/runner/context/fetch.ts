import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { whileServerIsAway } from '../../client/retry.ts';
import { errnoOf, TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import type { StoredRollouts } from '../../episodes/stored-rollouts.ts';
import { saveStream } from '../../files/digest.ts';
import type { RunnerContext } from './context.ts';

/** How long a job that is getting ready waits for a server that has gone away. */
export const SETUP_TIMEOUT_MS = 30 * 60_000;

interface Wanted {
  /** How messages name it. */
  label: string;
  digest: string;
  into: string;
}

/** Downloads one of the run's archives and unpacks it, but only if its SHA-256 is the one in the spec. */
export async function fetchArchive(
  { server, privateDir }: RunnerContext,
  wanted: Wanted,
  signal: AbortSignal,
): Promise<void> {
  const file = join(privateDir, `${randomUUID()}.tar.gz`);
  const digest = await download(() => server.archive(wanted.digest), file, signal);
  if (digest !== wanted.digest) {
    throw new TrainplaneError(
      'digest_mismatch',
      `${wanted.label} is not what was published: its digest is ${digest}, not ${wanted.digest}. ` +
        "The server's copy is damaged. Push the same files again to fix it.",
    );
  }
  // Loaded here, so that the episode server has been started by then.
  const { unpackStoredArchive } = await import('../../archives/archive.ts');
  await unpackStoredArchive(file, wanted.into);
  await rm(file);
}

/** What an earlier run left for this one to score, or to go on with. */
export async function fetchStoredRollouts(
  { server, privateDir }: RunnerContext,
  { rescores, evaluation, lineage }: JobSpec,
  signal: AbortSignal,
): Promise<StoredRollouts | undefined> {
  if (!rescores && !(evaluation && lineage.resumed_from.length > 0)) return undefined;
  const file = join(privateDir, 'rollouts.jsonl');
  await download(server.rollouts, file, signal);
  return { file, rescoring: rescores !== null };
}

/** Gives the digest of what it saved. */
function download(open: () => Promise<Readable>, file: string, signal: AbortSignal): Promise<string> {
  const attempt = async () =>
    saveStream(await open(), file).catch((error) => {
      throw errnoOf(error) === 'ECONNRESET'
        ? new TrainplaneError('server_unreachable', 'The download broke off.')
        : error;
    });
  return whileServerIsAway(attempt, { forMs: SETUP_TIMEOUT_MS, signal });
}
