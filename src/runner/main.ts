// `runner run <dir>` runs a job. `runner recover <dir>` delivers what an earlier runner left there.
import { join } from 'node:path';
import type { ExitRecord } from '../contract/api/ingest.ts';
import { messageOf } from '../contract/errors.ts';
import { EXIT_FILE } from '../contract/runner-order.ts';
import { readJsonFile, writeJsonFile } from '../files/json-file.ts';
import { killOrphans } from '../isolation/members.ts';
import { openContext } from './context.ts';
import { deliver } from './deliver.ts';
import { Job, type Outcome } from './job.ts';
import { keepShipping, runnerStreams } from './shipper.ts';

const RUNNER_LOST: Outcome = {
  state: 'failed',
  exit_code: null,
  reason: 'The runner was killed, or its machine restarted. "tp job resume" goes on from the output.',
};

// A job that root's server starts runs as another user, who must be able to read what is laid out for it.
process.umask(0o022);

const [mode, privateDir = ''] = process.argv.slice(2);
const context = openContext(privateDir);
const streams = runnerStreams(context.journal.spoolFiles);
const exitFile = join(privateDir, EXIT_FILE);

try {
  let record = readJsonFile<ExitRecord>(exitFile);
  if (!record) {
    const outcome = mode === 'run' ? await runJob() : RUNNER_LOST;
    await killOrphans(context.order.runId, readJsonFile(context.anchorsFile));
    if (outcome.reason) context.journal.notice(`${outcome.state}: ${outcome.reason}`);
    record = { ...outcome, ended_at: new Date().toISOString() };
    writeJsonFile(exitFile, record);
  }
  await deliver(context, record, streams);
  process.exit(0);
} catch (error) {
  console.error(`runner of ${context.order.runId}: ${messageOf(error)}`);
  process.exit(1);
}

async function runJob(): Promise<Outcome> {
  const job = new Job(context);
  process.on('SIGTERM', () => job.interrupt('stopped', null));
  const ended = new AbortController();
  const shipping = keepShipping(context.server, streams, ended.signal).catch(() =>
    job.interrupt('failed', 'The server no longer knows this run.'),
  );
  const outcome = await job.run();
  ended.abort();
  await shipping;
  return outcome;
}
