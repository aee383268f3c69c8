import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { EXIT_FILE, UNREACHABLE_FILE, type Unreachable } from '../../contract/api/runner-config.ts';
import { EngineAway, type JobStatus, type Termination } from '../../executors/executor.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { beginEnding, endRun } from './end-run.ts';
import { explainWait, type Handle, handleOf, privateDirOf, saveHandle } from './handle.ts';
import { startRun } from './start-run.ts';

/** Beyond the job's own grace, how long a runner gets to end its job before it is killed. */
const RUNNER_TIMEOUT_MS = 60_000;
/** How long nodes that outlast their runner get to end by themselves, so that the engine can say why they did. */
const NODES_TIMEOUT_MS = 15_000;
/** How long a runner may fail to reach a server that is up. */
const CONTACT_TIMEOUT_MS = 10_000;

/** Brings the engine in line with an active run's state. It needs no memory, so any server picks up anywhere. */
export async function reconcile(services: Services, run: RunRow): Promise<void> {
  const { db, executors } = services;
  const handle = handleOf(run);
  if (handle?.ending) return endRun(services, run, handle, handle.ending);
  if (!handle?.startedAt) return startRun(services, run);

  let jobStatus: JobStatus;
  try {
    jobStatus = await executors.at(handle.engine).inspect(specOf(run), handle.startedAt);
  } catch (error) {
    if (!(error instanceof EngineAway)) throw error;
    // The runner has said that nothing of the job is left, so only the engine's tidying up is missed.
    if (hasLingered(run)) return beginEnding(services, run, handle, { isUnheard: true });
    return explainWait(db, run, error.message);
  }
  // The runner may have called in while the engine was being asked.
  const latest = await db
    .selectFrom('runs')
    .select(['state', 'exit_record'])
    .where('id', '=', run.id)
    .executeTakeFirstOrThrow();
  Object.assign(run, latest);

  if (jobStatus.runner === 'absent' || jobStatus.runner === 'ended')
    return afterRunner(services, run, handle, jobStatus);
  const termination = reasonToEnd(services, run, jobStatus);
  if (termination || hasLingered(run))
    return beginEnding(services, run, handle, { verdict: termination ?? jobStatus.termination });
  await explainWait(db, run, jobStatus.waitsFor);
}

async function afterRunner(services: Services, run: RunRow, handle: Handle, jobStatus: JobStatus): Promise<void> {
  const { runnerGoneAt = Date.now() } = handle;
  if (!jobStatus.hasLiveNodes || Date.now() > runnerGoneAt + NODES_TIMEOUT_MS)
    return beginEnding(services, run, handle, {
      verdict: jobStatus.termination,
      breakdown: jobStatus.breakdown,
      isLost: jobStatus.isLost,
      isUnheard: jobStatus.runner === 'absent' && !jobStatus.termination && !jobStatus.isLost,
    });
  if (!handle.runnerGoneAt) await saveHandle(services.db, run, { ...handle, runnerGoneAt });
}

/** Why a run whose runner has not ended must be ended from outside. */
function reasonToEnd(
  services: Services,
  run: RunRow,
  { runner, termination, breakdown, isLost }: JobStatus,
): Termination | undefined {
  if (run.exit_record) return undefined;
  const privateDir = privateDirOf(services, run);
  if (run.stop_requested_at) {
    const overdueAt =
      Date.parse(run.stop_requested_at) + specOf(run).supervision.stop_grace_s * 1000 + RUNNER_TIMEOUT_MS;
    if (runner === 'waiting') return { state: 'stopped', reason: 'It was stopped before it started.' };
    // A runner whose job has ended may be publishing a large dataset.
    const isOverdue = Date.now() > overdueAt && !existsSync(join(privateDir, EXIT_FILE));
    return isOverdue ? { state: 'stopped', reason: 'Its runner did not stop it in time, and was killed.' } : undefined;
  }
  // Once all nodes have joined, the runner notices whatever becomes of them.
  if (run.state !== 'starting') return undefined;
  const reason = breakdown ?? contactProblem(privateDir);
  return termination ?? (reason ? { state: 'failed', reason, cause: isLost ? 'node_lost' : undefined } : undefined);
}

function contactProblem(privateDir: string): string | undefined {
  const note = readJsonFile<Unreachable>(join(privateDir, UNREACHABLE_FILE));
  return note && Math.min(note.failingForMs, process.uptime() * 1000) > CONTACT_TIMEOUT_MS ? note.message : undefined;
}

/** Whether the runner said its last word long ago. */
function hasLingered({ exit_record: record }: RunRow): boolean {
  return record !== null && Date.now() > JSON.parse(record).received_at + RUNNER_TIMEOUT_MS;
}
