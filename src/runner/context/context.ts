import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type RunnerClient, runnerClient } from '../../client/runner-client.ts';
import { RUNNER_CONFIG_FILE, type RunnerConfig } from '../../contract/api/runner-config.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { type RunLayout, runLayout } from '../../contract/run-layout.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { LOOPBACK } from '../../isolation/listen.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { Journal } from '../spools/journal.ts';
import { runnerStreams, type Stream } from '../spools/shipper.ts';

export interface RunnerContext {
  config: RunnerConfig;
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

export function openContext(privateDir: string, configFile = join(privateDir, RUNNER_CONFIG_FILE)): RunnerContext {
  const config = readJsonFile<RunnerConfig>(configFile);
  if (!config) throw new Error(`There is no ${configFile}.`);
  const layout = runLayout(config.storageRoot, config.runId);
  mkdirSync(layout.logs, { recursive: true });
  const server = runnerClient(() => {
    const address = 'url' in config.server ? config.server : readLiveAddress(config.server.addressFile);
    if (!address) throw new TrainplaneError('server_unreachable', 'The server is not running.');
    return { url: address.url, token: config.token };
  });
  const journal = new Journal(privateDir, join(layout.logs, 'job.log'));
  return {
    config,
    privateDir,
    anchorsFile: join(privateDir, 'trainer.json'),
    host: LOOPBACK,
    layout,
    server,
    journal,
    streams: runnerStreams(journal.spoolFiles),
  };
}
