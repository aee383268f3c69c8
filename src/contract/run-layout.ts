import { join } from 'node:path';
import type { JobSpec, Pinned } from './job-spec.ts';

/** Where a run's things lie under the storage root. A job sees those that it is given at these same paths. */
export function runLayout(storageRoot: string, runId: string) {
  const run = join(storageRoot, 'runs', runId);
  const scratch = join(storageRoot, 'scratch', runId);
  return {
    run,
    out: join(run, 'out'),
    outputDataset: join(run, 'out', 'dataset'),
    logs: join(run, 'logs'),
    work: join(run, 'work'),
    /** The SDKs spool reports here, by this same path from `$TUNEPLANE_RUN_DIR`. */
    reports: join(run, 'work', '.tuneplane', 'reports'),
    plugins: join(run, 'work', '.tuneplane', 'plugins'),
    scratch,
    volumes: join(scratch, 'volumes'),
    /** The files of a `nemo-gym` environment. */
    environment: join(scratch, 'environment'),
    secretsFile: join(scratch, 'secrets.env'),
  };
}

export type RunLayout = ReturnType<typeof runLayout>;

export function experimentDir(layout: RunLayout, { experiment }: JobSpec): string {
  return join(layout.work, 'experiments', experiment);
}

/** An evaluation's is scratch, since libraries cache what they are given, held-out prompts included. */
export function userCacheDir(
  storageRoot: string,
  { user, operation, run_id }: Pick<JobSpec, 'user' | 'operation' | 'run_id'>,
): string {
  return operation === 'eval'
    ? join(runLayout(storageRoot, run_id).scratch, 'cache')
    : join(storageRoot, 'caches', user);
}

export function dataCacheDir(storageRoot: string): string {
  return join(storageRoot, 'datasets');
}

export function datasetDir(
  storageRoot: string,
  { owner, name, version, digest }: Omit<Pinned, 'archive_digest'>,
): string {
  return join(dataCacheDir(storageRoot), owner, name, `${version}-${digest.slice(-12)}`);
}

/** `folder` is set where the volume has been transferred, since its files stay under the name that it was made with. */
export interface VolumePlace {
  owner: string;
  name: string;
  folder?: string;
}

export function volumeFolder({ owner, name, folder }: VolumePlace): string {
  return folder ?? `${owner}/${name}`;
}

export function volumeDir(storageRoot: string, volume: VolumePlace): string {
  return join(storageRoot, 'volumes', volumeFolder(volume));
}
