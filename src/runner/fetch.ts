import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { whileServerIsAway } from '../client/retry.ts';
import { errnoOf, TrainplaneError } from '../contract/errors.ts';
import { unpackArchive } from '../files/archive.ts';
import { saveStream } from '../files/digest.ts';
import type { RunnerContext } from './context.ts';

/** How long a job that is getting ready waits for a server that has gone away. */
export const SETUP_PATIENCE_MS = 30 * 60_000;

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
  const download = async () =>
    saveStream(await server.archive(wanted.digest), file).catch((error) => {
      throw errnoOf(error) === 'ECONNRESET'
        ? new TrainplaneError('server_unreachable', 'The download broke off.')
        : error;
    });
  const digest = await whileServerIsAway(download, { forMs: SETUP_PATIENCE_MS, signal });
  if (digest !== wanted.digest) {
    throw new TrainplaneError(
      'digest_mismatch',
      `${wanted.label} is not what was published: its digest is ${digest}, not ${wanted.digest}. ` +
        "The server's copy is damaged. Push the same files again to mend it.",
    );
  }
  await unpackArchive(file, wanted.into);
  await rm(file);
}
