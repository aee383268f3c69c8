import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunnerConfig } from '../../contract/api/runner-config.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { NodeLaunch } from '../../contract/executor.ts';
import type { UnixUser } from '../../contract/isolation.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { engineAddress } from '../../executors/catalog/settings.ts';
import { serverUser } from '../../executors/containers.ts';
import { EngineAway, type RunDeployment } from '../../executors/executor.ts';
import { readJsonFile } from '../../files/json-file.ts';
import type { ServerAddress } from '../../isolation/server-address.ts';
import { hashOf, randomToken } from '../accounts/tokens.ts';
import { specOf } from '../db/specs.ts';
import type { RunRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import type { Settings } from '../settings/schema.ts';
import { beginEnding } from './end-run.ts';
import { explainWait, type Handle, handleOf, privateDirOf, saveHandle } from './handle.ts';
import { lostAccess } from './lost-access.ts';
import type { Grant } from './placement.ts';

/** If a server dies while it starts a run, other servers wait this long before they try. */
const CLAIM_MS = { onServer: 10_000, elsewhere: 90_000 };
const RETRY_MS = 2000;

/** Hands a run to its engine, once, however many servers try. */
export async function startRun(services: Services, run: RunRow): Promise<void> {
  const { db, executors } = services;
  const [spec, earlier, settings] = [specOf(run), handleOf(run), await services.settings.lastGood()];
  if (earlier && Date.now() < earlier.claimedUntil) return;
  const { runsOnServer } = capabilitiesOf(spec.resources);
  const handle: Handle = {
    ...earlier,
    engine: earlier?.wasOffered ? earlier.engine : engineAddress(spec.resources.executor, settings.executors),
    claimedUntil: Date.now() + (runsOnServer ? CLAIM_MS.onServer : CLAIM_MS.elsewhere),
  };
  if (!(await saveHandle(db, run, handle))) return;
  if (run.stop_requested_at)
    return beginEnding(services, run, handle, {
      verdict: { state: 'stopped', reason: 'It was stopped before it started.' },
    });

  // It is checked at each attempt, since an engine may be away for hours.
  const refusal = await lostAccess(db, spec);
  if (refusal) return beginEnding(services, run, handle, { verdict: { state: 'failed', reason: refusal } });

  const executor = executors.at(handle.engine);
  const offer = async (): Promise<string | undefined> => {
    // An earlier attempt may have got through, though its answer did not.
    if (!runsOnServer || handle.wasOffered) {
      if ((await executor.inspect(spec, Date.now())).runner !== 'absent') return undefined;
    }
    const token = randomToken('runner');
    handle.wasOffered = true;
    if (!(await saveHandle(db, run, handle, { runner_token_hash: hashOf(token) }))) return 'Another server starts it.';
    const deployment = deploymentOf(services, run, settings);
    await mkdir(deployment.privateDir, { recursive: true, mode: 0o700 });
    return executor.start(deployment, await runnerConfigOf(services, deployment, settings, token));
  };
  try {
    const waitsFor = await offer().catch((error) =>
      error instanceof EngineAway ? error.message : Promise.reject(error),
    );
    await saveHandle(db, run, {
      ...handle,
      ...(waitsFor ? { claimedUntil: Date.now() + RETRY_MS } : { startedAt: Date.now() }),
    });
    await explainWait(db, run, waitsFor);
  } catch (error) {
    const reason = `The runner could not be started: ${messageOf(error).replace(/\.$/, '')}.`;
    await beginEnding(services, run, handle, { verdict: { state: 'failed', reason } });
  }
}

export async function startNodes(services: Services, run: RunRow, launch: NodeLaunch): Promise<void> {
  const handle = handleOf(run);
  const executor = handle && !handle.ending ? services.executors.at(handle.engine) : undefined;
  if (!executor?.startNodes) throw new TrainplaneError('wrong_state', 'This run has no nodes to start.');
  await executor.startNodes(deploymentOf(services, run, await services.settings.lastGood()), launch).catch((error) => {
    // The runner retries after `server_unreachable`, and gives up after `failed`.
    const code = error instanceof EngineAway ? 'server_unreachable' : 'failed';
    throw new TrainplaneError(code, `Its nodes could not be started. ${messageOf(error)}`);
  });
}

function deploymentOf(services: Services, run: RunRow, settings: Settings): RunDeployment {
  const spec = specOf(run);
  return {
    spec,
    storageRoot: services.storageRoot,
    privateDir: privateDirOf(services, run),
    devices: spec.resources.emulated ? [] : (JSON.parse(run.gpu_grant) as Grant).indexes,
    user: jobUser(settings) ?? serverUser(),
  };
}

async function runnerConfigOf(
  services: Services,
  deployment: RunDeployment,
  settings: Settings,
  token: string,
): Promise<RunnerConfig> {
  const { home, machine, storageRoot } = services;
  const { run_id: runId, isolation, containers, resources } = deployment.spec;
  const common = { runId, token, storageRoot, jobUser: isolation === 'none' ? undefined : jobUser(settings) };
  const { runsOnServer, queuesNodes } = capabilitiesOf(resources);
  if (runsOnServer) {
    return {
      ...common,
      server: { addressFile: home.address },
      requirementsCache: home.requirements,
      codeCache: home.codeCache,
      sandboxCache: home.sandboxImages,
      confinement: isolation === 'bubblewrap' ? (await machine.confinement(settings)).confinement : undefined,
    };
  }
  const isConfined = isolation === 'bubblewrap' || containers?.bubblewrap;
  // An unconfined plugin could leave held-out tasks in a cache that outlives its run.
  const caches = isConfined ? join(storageRoot, 'runner-caches') : deployment.privateDir;
  return {
    ...common,
    server: { url: settings.public_url ?? readJsonFile<ServerAddress>(home.address)?.url ?? '' },
    nodesMayQueue: queuesNodes,
    requirementsCache: join(caches, 'requirements'),
    sandboxCache: join(caches, 'sandbox-images'),
    confinement: isConfined
      ? { bwrap: containers ? 'bwrap' : settings.bwrap, user: common.jobUser, hidden: machine.hidden }
      : undefined,
  };
}

function jobUser({ job_uid: uid, job_gid: gid }: Settings): UnixUser | undefined {
  return serverUser().uid === 0 ? { uid, gid } : undefined;
}
