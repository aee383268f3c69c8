import { messageOf } from '../../contract/errors.ts';
import { hashOf, randomToken } from '../accounts/tokens.ts';
import { now } from '../db/ordering.ts';
import type { RunRow } from '../db/tables.ts';
import { finishRun } from '../runs/lifecycle.ts';
import { specOf } from '../runs/spec.ts';
import type { Services } from '../services.ts';

/** Beyond the job's own grace, how long a runner gets to end its job before it is killed. */
const RUNNER_PATIENCE_MS = 60_000;

/** Brings the executor in line with an active run's state. It needs no memory, so a restart picks up anywhere. */
export async function reconcile(services: Services, run: RunRow): Promise<void> {
  const { executor } = services;
  const presence = await executor.inspect(run.id);
  if (presence === 'alive') {
    if (!run.stop_requested_at) return;
    const overdueAt =
      Date.parse(run.stop_requested_at) + specOf(run).supervision.stop_grace_s * 1000 + RUNNER_PATIENCE_MS;
    return executor.stop(run.id, { force: Date.now() > overdueAt });
  }
  if (presence === 'absent' && run.state === 'starting') {
    return start(services, run).catch((error) =>
      fail(services, run, `The runner could not be started: ${messageOf(error)}.`),
    );
  }
  if (presence === 'exited' && (await executor.recover(run.id))) return;
  await fail(
    services,
    run,
    `The runner is gone, and what it left could not be recovered. ${services.home.log} may say why.`,
  );
}

async function start({ db, executor, home, machine, settings, storageRoot }: Services, run: RunRow): Promise<void> {
  const token = randomToken('runner');
  await db
    .updateTable('runs')
    .set({ runner_token_hash: hashOf(token) })
    .where('id', '=', run.id)
    .execute();
  const isConfined = specOf(run).isolation === 'bubblewrap';
  await executor.start({
    runId: run.id,
    token,
    addressFile: home.address,
    storageRoot,
    requirementsCache: home.requirements,
    sandboxCache: home.sandboxImages,
    confinement: isConfined ? (await machine.confinement(await settings.lastGood())).confinement : undefined,
  });
}

/** Its processes are ended before its GPUs are freed. */
async function fail(services: Services, run: RunRow, reason: string): Promise<void> {
  await services.executor.destroy(run.id);
  await finishRun(services, run.id, { state: 'failed', exit_code: null, reason, ended_at: now() });
}
