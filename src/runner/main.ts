// `runner run <dir> [<config>]` runs a job. `runner recover <dir>` delivers what an earlier runner left there.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExitRecord } from '../contract/api/ingest.ts';
import { EXIT_FILE, lastWordsOf, STARTED_FILE } from '../contract/api/runner-config.ts';
import { unlessDiskIsFull } from '../files/full-disk.ts';
import { readJsonFile, writeJsonFile } from '../files/json-file.ts';
import { killOrphans } from '../isolation/members.ts';
import { openContext } from './context/context.ts';
import { deliver } from './job/deliver.ts';
import { Job } from './job/job.ts';
import { keepShipping } from './spools/shipper.ts';
import type { JobExit } from './trainer/exit.ts';

const STOP_POLL_MS = 400;

// A job that root's server starts runs as another user, who must be able to read what is laid out for it.
process.umask(0o022);

const [mode, privateDir = '', configFile] = process.argv.slice(2);
// An engine shows only the last lines of a runner that fails, so those must say why.
process.on('uncaughtException', (error) => {
  console.error(`${error.stack}\n${lastWordsOf(basename(privateDir))} ${error.message}`);
  process.exit(1);
});
// Should an engine start a run twice, the second runner ends here, before it has touched anything.
if (mode === 'run') writeFileSync(join(privateDir, STARTED_FILE), '', { flag: 'wx' });
const context = openContext(privateDir, configFile);
const exitFile = join(privateDir, EXIT_FILE);

void main();

async function main(): Promise<void> {
  let record = readJsonFile<ExitRecord>(exitFile);
  let isRecordOnDisk = true;
  if (!record) {
    const exit = context.config.lostAs ?? (await runJob());
    await killOrphans(context.config.runId, readJsonFile(context.anchorsFile));
    unlessDiskIsFull(() => context.journal.endOfJob());
    if (exit.reason) unlessDiskIsFull(() => context.journal.notice(`${exit.state}: ${exit.reason}`));
    record = { ...exit, ended_at: new Date().toISOString() };
    isRecordOnDisk = unlessDiskIsFull(() => writeJsonFile(exitFile, record));
  }
  await deliver(context, record, { mayLeave: isRecordOnDisk });
  process.exit(0);
}

async function runJob(): Promise<JobExit> {
  const job = new Job(context);
  // A stop that a user asks for comes from the server. This signal comes from a machine that is shutting down, or an engine.
  process.on('SIGTERM', () => job.interrupt('stopped', null, 'preempted'));
  const ended = new AbortController();
  const told = new Set<string>();
  const tell = ({ message }: Error) => {
    if (told.has(message) || ended.signal.aborted) return;
    told.add(message);
    unlessDiskIsFull(() => context.journal.notice(`warning: Records are kept, and wait to be sent. ${message}`));
  };
  const shipping = keepShipping(context.server, context.streams, context.journal.logChanges, ended.signal, tell).catch(
    () => job.interrupt('failed', 'The server no longer knows this run.'),
  );
  void untilStopRequested(ended.signal).then(() => job.interrupt('stopped', null));
  const exit = await job.run();
  ended.abort();
  await shipping;
  return exit;
}

/** The runner asks, since not every engine can signal one without also killing it. */
async function untilStopRequested(signal: AbortSignal): Promise<void> {
  while (await sleep(STOP_POLL_MS, true, { signal }).catch(() => false)) {
    const standing = await context.server.standing().catch(() => undefined);
    // Once the job has ended, its log is being closed.
    if (signal.aborted) return;
    unlessDiskIsFull(() => context.journal.logStoredAlerts(standing?.alerts ?? []));
    if (standing?.stop_requested) return;
  }
}
