// What Docker's and Kubernetes' containers have in common.

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, isAbsolute } from 'node:path';
import type { RunnerConfig } from '../contract/api/runner-config.ts';
import { TrainplaneError } from '../contract/errors.ts';
import type { Containers, NodeLaunch } from '../contract/executor.ts';
import type { Mount, UnixUser } from '../contract/isolation.ts';
import type { JobSpec } from '../contract/job-spec.ts';
import { cacheResources, rankedPools } from '../contract/ranks.ts';
import { datasetDir, runLayout, userCacheDir, volumeDir } from '../contract/run-layout.ts';
import { isWithin, resolveLinks } from '../files/paths.ts';
import { stageCapsule } from './capsule.ts';
import type { RunDeployment } from './executor.ts';

/** Enough for a runner that is root to hand the job its folders, and to clear them away. */
export const RUNNER_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER'];

export function containersOf({ run_id, containers }: JobSpec): Containers {
  if (!containers) throw new Error(`${run_id} was not admitted to run in containers`);
  return containers;
}

/** The pools that a stage starts. Each has a `part`, which labels its containers: `cache`, or its first node's rank. */
export function poolsOfStage({ resources }: JobSpec, stage: NodeLaunch['stage']) {
  const pools = rankedPools(stage === 'cache' ? cacheResources(resources) : resources);
  return pools.map((pool) => ({ ...pool, part: stage === 'cache' ? stage : String(pool.firstRank) }));
}

/** The runner's container runs as this account, which owns the storage root. */
export function serverUser(): UnixUser {
  return { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

/** What the runner's container gets: its own run's part of the storage root, since plugins may share it unconfined. */
export async function runnerMounts(deployment: RunDeployment, config: RunnerConfig): Promise<Mount[]> {
  const { spec, storageRoot, privateDir } = deployment;
  const shared = isWithin(config.requirementsCache, privateDir) ? [] : [config.requirementsCache, config.sandboxCache];
  const datasets = spec.datasets.map((dataset) => dirname(datasetDir(storageRoot, dataset)));
  const writable = [
    ...new Set([privateDir, ...ownFolders(deployment), lastingCache(deployment), ...datasets, ...shared]),
  ];
  for (const folder of writable) await mkdir(folder, { recursive: true });
  const earlier = [spec.lineage.input_run_id ?? [], spec.lineage.resumed_from].flat();
  const readable = [
    await stageCapsule(storageRoot),
    ...earlier.map((runId) => runLayout(storageRoot, runId).out).filter((out) => existsSync(out)),
    ...sandboxImage(spec).filter((image) => !shared.some((cache) => isWithin(image, cache))),
  ];
  return [
    ...writable.map((source): Mount => ({ source, access: 'write' })),
    ...readable.map((source): Mount => ({ source, access: 'read' })),
  ];
}

/** What a node's container gets. The engine mounts with root's powers, so the runner may ask only for what is the run's. */
export async function nodeMounts(deployment: RunDeployment, { stage, mounts: asked }: NodeLaunch): Promise<Mount[]> {
  const { spec, storageRoot } = deployment;
  const readable = [
    ...spec.datasets.map((dataset) => datasetDir(storageRoot, dataset)),
    ...spec.volumes.map((volume) => volumeDir(storageRoot, volume)),
    ...(spec.lineage.input_run_id ? [runLayout(storageRoot, spec.lineage.input_run_id).out] : []),
  ];
  // The cache that lasts is kept from whatever sees held-out tasks.
  const writable = [
    ...ownFolders(deployment),
    ...(stage === 'cache' || spec.operation !== 'eval' ? [lastingCache(deployment)] : []),
  ];
  for (const { source, target = source, access } of asked) {
    const allowed = [...writable, ...(access === 'read' ? [lastingCache(deployment), ...readable] : [])];
    const isOwn = allowed.some((folder) => isWithin(source, folder)) && resolveLinks(source) === source;
    if (!isOwn || !isWithin(target, storageRoot))
      throw new TrainplaneError('forbidden', `${source} is not this run's to mount.`);
  }
  return [
    { source: await stageCapsule(storageRoot), access: 'read' },
    ...spec.resources.mounts.map(
      ({ path, writable }): Mount => ({ source: path, access: writable ? 'write' : 'read' }),
    ),
    ...asked,
  ];
}

function ownFolders({ spec, storageRoot }: RunDeployment): string[] {
  const { run, scratch } = runLayout(storageRoot, spec.run_id);
  return [run, scratch];
}

function lastingCache({ spec, storageRoot }: RunDeployment): string {
  return userCacheDir(storageRoot, { ...spec, operation: 'train' });
}

function sandboxImage({ sandbox }: JobSpec): string[] {
  return sandbox?.kind === 'bubblewrap' && isAbsolute(sandbox.image) ? [sandbox.image] : [];
}
