import { mkdir } from 'node:fs/promises';
import type { ExitRecord } from '../../contract/api/ingest.ts';
import { runLayout } from '../../contract/run-layout.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { EngineAway, RESUME_ADVICE, type Termination } from '../../executors/executor.ts';
import { spawnRunner } from '../../executors/spawn-runner.ts';
import { hasRoom } from '../../files/full-disk.ts';
import { removeTree } from '../../files/trees.ts';
import { isAlive } from '../../isolation/process-table.ts';
import { hashOf, randomToken } from '../accounts/tokens.ts';
import { now } from '../db/ordering.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import { finishRun } from '../runs/lifecycle.ts';
import type { Services } from '../services/services.ts';
import { type Ending, type Handle, privateDirOf, saveHandle } from './handle.ts';

/** A node that has dropped off the network never confirms that its processes are gone. */
const CLEARING_TIMEOUT_MS = 5 * 60_000;
const MAX_RECOVERIES = 3;
const RECOVERY_PAUSE_MS = 2000;
const RUNNER_LOST = `The runner was killed, or its machine restarted. ${RESUME_ADVICE}`;

/** On a cluster the run ends only when its engine has let go of it too, which may have more to say of why. */
export async function receiveExit(services: Services, run: RunRow, record: ExitRecord): Promise<void> {
  if (capabilitiesOf(specOf(run).resources).runsOnServer) return finishRun(services, run.id, record);
  const exit_record = JSON.stringify({ ...record, received_at: Date.now() });
  await services.db.updateTable('runs').set({ exit_record }).where('id', '=', run.id).execute();
}

/** Keeps what the engine said, since it is about to forget. */
export async function beginEnding(
  services: Services,
  run: RunRow,
  handle: Handle,
  said: Pick<Ending, 'verdict' | 'breakdown' | 'isLost' | 'isUnheard'>,
): Promise<void> {
  const ending = { since: Date.now(), ...said };
  if (await saveHandle(services.db, run, { ...handle, ending })) await endRun(services, run, handle, ending);
}

/** Takes the next of these steps: end its processes, collect what its runner left, and only then free its GPUs. */
export async function endRun(services: Services, run: RunRow, handle: Handle, ending: Ending): Promise<void> {
  if (!ending.isCleared) {
    const isOverdue = Date.now() > ending.since + CLEARING_TIMEOUT_MS;
    const destroy = () =>
      services.executors
        .at(handle.engine)
        .destroy(specOf(run))
        .catch((error) => (isOverdue || error instanceof EngineAway ? false : Promise.reject(error)));
    if (handle.wasOffered && !(await destroy()) && !isOverdue) return;
    ending.isCleared = true;
    if (!(await saveHandle(services.db, run, { ...handle, ending }))) return;
  }
  // A job that was cancelled in its engine looks just like one that was preempted or lost, and must not start again.
  const mayBeCancelled = ending.isUnheard && capabilitiesOf(specOf(run).resources).endsJobs;
  const finish = (record: ExitRecord) =>
    finishRun(services, run.id, mayBeCancelled ? { ...record, cause: undefined } : record);
  if (run.exit_record) return finish(withVerdict(JSON.parse(run.exit_record), ending.verdict));
  const { attempts = 0, at = 0, runner } = ending.recovery ?? {};
  if ((runner && isAlive(runner)) || Date.now() < at + RECOVERY_PAUSE_MS) return;
  // Attempts that were bound to fail would end with the spools deleted. The job's scratch may be what is in the way.
  if (!(await hasRoom(services.home.state)) || !(await hasRoom(privateDirOf(services, run))))
    return removeTree(runLayout(services.storageRoot, run.id).scratch);
  if (attempts < MAX_RECOVERIES) return recover(services, run, handle, ending, attempts + 1);
  const reason = `The runner is gone, and what it left could not be recovered. ${services.home.log} may say why.`;
  await finish({ ...endWithoutRecord(ending, reason), ended_at: now() });
}

/** The engine knows better than the runner why a job was ended, unless the runner had stopped it for a reason of its own. */
export function withVerdict(record: ExitRecord, verdict: Termination | undefined): ExitRecord {
  if (!verdict || record.state === 'succeeded') return record;
  const hadStoppedIt = record.is_own_stop || (record.state === 'stopped' && record.reason !== null && !record.cause);
  return { ...record, ...verdict, cause: hadStoppedIt ? undefined : verdict.cause };
}

/** A runner that is gone with no word from it or from its engine was lost. */
function endWithoutRecord({ verdict, breakdown, isLost }: Ending, reason: string): Omit<ExitRecord, 'ended_at'> {
  const cause = isLost || !breakdown ? 'node_lost' : undefined;
  return { ...(verdict ?? { state: 'failed', reason, cause }), exit_code: null };
}

/** Has a runner on this machine deliver what the run's own left in its private folder, without running the job again. */
async function recover(
  services: Services,
  run: RunRow,
  handle: Handle,
  ending: Ending,
  attempts: number,
): Promise<void> {
  const { db, home, storageRoot } = services;
  const token = randomToken('runner');
  const recovery = { attempts, at: Date.now() };
  if (
    !(await saveHandle(db, run, { ...handle, ending: { ...ending, recovery } }, { runner_token_hash: hashOf(token) }))
  )
    return;
  const privateDir = privateDirOf(services, run);
  await mkdir(privateDir, { recursive: true, mode: 0o700 });
  const config = {
    runId: run.id,
    token,
    server: { addressFile: home.address },
    storageRoot,
    requirementsCache: home.requirements,
    sandboxCache: home.sandboxImages,
    lostAs: endWithoutRecord(ending, ending.breakdown ?? RUNNER_LOST),
  };
  const runner = await spawnRunner('recover', privateDir, config, home.log);
  await saveHandle(db, run, { ...handle, ending: { ...ending, recovery: { ...recovery, runner } } });
}
