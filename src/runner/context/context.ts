import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type RunnerClient, runnerClient } from '../../client/runner-client.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { type RunLayout, runLayout } from '../../contract/run-layout.ts';
import { ORDER_FILE, type RunnerOrder } from '../../contract/runner-order.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { LOOPBACK } from '../../isolation/listen.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { Journal } from '../spools/journal.ts';
import { runnerStreams, type Stream } from '../spools/shipper.ts';

export interface RunnerContext {
  order: RunnerOrder;
  /** Holds the credential, the spools, the split and the exit record. The trainer cannot see it. */
  privateDir: string;
  /** Names the trainer's processes, so that a later runner can make sure that they are gone. */
  anchorsFile: string;
  /** How the job's nodes reach this machine. */
  host: string;
  layout: RunLayout;
  server: RunnerClient;
  journal: Journal;
  /** The journal's spools, and how far each has been shipped. */
  streams: Stream[];
}

export function openContext(privateDir: string, orderFile = join(privateDir, ORDER_FILE)): RunnerContext {
  const order = readJsonFile<RunnerOrder>(orderFile);
  if (!order) throw new Error(`There is no ${orderFile}.`);
  const layout = runLayout(order.storageRoot, order.runId);
  mkdirSync(layout.logs, { recursive: true });
  const server = runnerClient(() => {
    const address = 'url' in order.server ? order.server : readLiveAddress(order.server.addressFile);
    if (!address) throw new TrainplaneError('server_unreachable', 'The server is not running.');
    return { url: address.url, token: order.token };
  });
  const journal = new Journal(privateDir, join(layout.logs, 'job.log'));
  return {
    order,
    privateDir,
    anchorsFile: join(privateDir, 'trainer.json'),
    host: LOOPBACK,
    layout,
    server,
    journal,
    streams: runnerStreams(journal.spoolFiles),
  };
}
