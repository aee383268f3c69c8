import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type RetryOptions, whileServerIsAway } from '../../client/retry.ts';
import type { ExitRecord } from '../../contract/api/ingest.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { RunLayout } from '../../contract/run-layout.ts';
import { recordOpenAttempts } from '../../episodes/attempt-notes.ts';
import { digestOfFiles } from '../../files/digest.ts';
import { onceDiskHasRoom, unlessDiskIsFull } from '../../files/full-disk.ts';
import { listFiles } from '../../files/list-files.ts';
import { isWithin, resolveLinks, SOCKETS_DIR } from '../../files/paths.ts';
import { removeAbandonedFolders, removeTree } from '../../files/trees.ts';
import type { RunnerContext } from '../context/context.ts';
import { type Stream, shipOneRound } from '../spools/shipper.ts';

/** Past this the runner leaves. Its exit record and spools stay, and the server has them delivered when it is back. */
const TIMEOUT_MS = 60_000;

/** Hands the server everything of a job that has ended. The final state goes last, so that it implies the rest. */
export async function deliver(
  context: RunnerContext,
  record: ExitRecord,
  { mayLeave }: { mayLeave: boolean },
): Promise<void> {
  const { server, layout, journal, streams } = context;
  const retrying = { forMs: mayLeave ? TIMEOUT_MS : Number.POSITIVE_INFINITY };
  await Promise.all([makeRoom(layout), removeAbandonedFolders(SOCKETS_DIR)]);
  await onceDiskHasRoom(() => recordOpenAttempts(journal.spoolFiles.episodes));
  const final = record.state === 'succeeded' ? await publishOutputDataset(context, record, retrying) : record;
  const all = [...streams, ...(await reportStreams(layout.reports))];
  while (await whileServerIsAway(() => shipOneRound(server, all), retrying));
  await Promise.all([layout.work, layout.scratch].map(removeTree));
  await whileServerIsAway(() => server.exit(final), retrying).catch((error) => {
    // The token ends with the run, so an earlier try got through and only its answer was lost.
    if (!(error instanceof TrainplaneError && error.code === 'unauthenticated')) throw error;
  });
}

/** The job may itself have filled the disk that the server needs to store the rest. Only its reports are still wanted. */
async function makeRoom({ scratch, work, reports }: RunLayout): Promise<void> {
  const names = existsSync(work) && resolveLinks(work) === work ? await readdir(work).catch(() => []) : [];
  const unwanted = names.map((name) => join(work, name)).filter((path) => !isWithin(reports, path));
  await Promise.allSettled([scratch, ...unwanted].map(removeTree));
}

/** What the job's processes reported and may not have lived to send. The job wrote these, so no link is followed. */
async function reportStreams(dir: string): Promise<Stream[]> {
  if (!existsSync(dir) || resolveLinks(dir) !== dir) return [];
  const entries = await readdir(dir, { withFileTypes: true }).catch(() => []);
  return entries
    .filter((entry) => entry.isFile() && /^[\w-]{1,64}\.spool$/.test(entry.name))
    .map(({ name }) => ({ kind: 'reports', sender: basename(name, '.spool'), file: join(dir, name), position: 0 }));
}

async function publishOutputDataset(
  { server, layout, journal }: RunnerContext,
  record: ExitRecord,
  retrying: RetryOptions,
): Promise<ExitRecord> {
  if (!(await whileServerIsAway(server.spec, retrying)).output_dataset) return record;
  try {
    const root = layout.outputDataset;
    if (resolveLinks(root) !== root) throw new Error('$TUNEPLANE_DATASET_OUT_DIR was replaced by a link.');
    const paths = existsSync(root) ? (await listFiles({ root, folders: ['.'] })).map(({ path }) => path) : [];
    if (paths.length === 0) throw new Error('The job wrote nothing to $TUNEPLANE_DATASET_OUT_DIR.');
    const digest = await digestOfFiles(root, paths);
    const { packFiles } = await import('../../archives/archive.ts');
    const { ref } = await whileServerIsAway(() => server.publishDataset(digest, packFiles(root, paths)), retrying);
    unlessDiskIsFull(() => journal.notice(`dataset: published ${ref}`));
    return record;
  } catch (error) {
    if (error instanceof TrainplaneError && error.code === 'server_unreachable') throw error;
    const reason = `The dataset was not published. ${messageOf(error)} The job's output is kept in ${layout.out}.`;
    unlessDiskIsFull(() => journal.notice(`failed: ${reason}`));
    return { ...record, state: 'failed', reason };
  }
}
