import { existsSync } from 'node:fs';
import { chown, mkdir, readdir, rename, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference } from '../../contract/reference.ts';
import {
  dataCacheDir,
  datasetDir,
  experimentDir,
  runLayout,
  userCacheDir,
  volumeDir,
} from '../../contract/run-layout.ts';
import { buildOnce } from '../../files/build-once.ts';
import { chownTree, copyTree, withTemporaryFolder } from '../../files/trees.ts';
import { stageSdks } from '../../installation/installation.ts';
import type { Mount } from '../../isolation/mounts.ts';
import type { RunnerContext } from '../context/context.ts';
import { fetchArchive } from '../context/fetch.ts';

export interface Workspace {
  /** All that the trainer sees of the storage root. */
  mounts: Mount[];
  pythonPath: string[];
}

/** Lays out the job's package, output folder, caches and data. */
export async function prepareWorkspace(context: RunnerContext, spec: JobSpec, signal: AbortSignal): Promise<Workspace> {
  const { layout, config } = context;
  await mkdir(layout.scratch, { recursive: true, mode: 0o700 });
  const pythonPath = await unpackCode(context, spec, signal);
  await prepareOutput(context, spec);
  const mounts: Mount[] = [
    { source: layout.work, access: 'write' },
    { source: layout.out, access: 'write' },
    { source: layout.logs, access: 'read' },
    ...inputRunMount(context, spec),
    ...(await prepareCaches(context, spec)),
    ...(await prepareDatasets(context, spec, signal)),
    ...(await prepareVolumes(context, spec)),
  ];
  const user = config.jobUser;
  if (user) await Promise.all([layout.work, layout.out].map((dir) => chownTree(dir, user)));
  return { mounts, pythonPath };
}

async function unpackCode(context: RunnerContext, spec: JobSpec, signal: AbortSignal): Promise<string[]> {
  const { layout } = context;
  await fetchArchive(context, { label: 'The job package', digest: spec.package_digest, into: layout.work }, signal);
  await mkdir(experimentDir(layout, spec), { recursive: true });
  await writeFile(join(experimentDir(layout, spec), 'config.yaml'), spec.config);
  const pythonPath = [stageSdks(layout.work).pythonPath, layout.work];
  await mkdir(layout.reports, { recursive: true });
  for (const plugin of spec.plugins) {
    const into = join(layout.plugins, plugin.name);
    const label = `The plugin ${formatReference(plugin)}`;
    await fetchArchive(context, { label, digest: plugin.archive_digest, into }, signal);
    pythonPath.push(into);
  }
  return pythonPath;
}

/** A resumed run starts from a copy, so that the run it continues keeps its own output as it left it. */
async function prepareOutput({ layout, config, journal }: RunnerContext, spec: JobSpec): Promise<void> {
  const outOf = (runId: string) => runLayout(config.storageRoot, runId).out;
  const earlier = spec.lineage.resumed_from.find((runId) => existsSync(outOf(runId)));
  if (earlier) {
    journal.notice(`resume: starting from the output of ${earlier}`);
    // In a container the scratch folder is another mount, and a rename cannot leave one.
    await withTemporaryFolder(layout.work, async (dir) => {
      await copyTree(outOf(earlier), join(dir, 'out'));
      await rename(join(dir, 'out'), layout.out);
    });
  }
  await mkdir(spec.output_dataset ? layout.outputDataset : layout.out, { recursive: true });
}

function inputRunMount({ config }: RunnerContext, { lineage }: JobSpec): Mount[] {
  if (!lineage.input_run_id) return [];
  const source = runLayout(config.storageRoot, lineage.input_run_id).out;
  if (existsSync(source)) return [{ source, access: 'read' }];
  throw new TrainplaneError('not_found', `The run ${lineage.input_run_id} has no output folder. Choose another run.`);
}

/** An evaluation writes to a cache of its own, and can only read the one that lasts. */
async function prepareCaches(context: RunnerContext, spec: JobSpec): Promise<Mount[]> {
  const own = await prepareCache(context, spec);
  if (spec.operation !== 'eval') return [own];
  return [own, { ...(await prepareCache(context, { ...spec, operation: 'train' })), access: 'read' }];
}

async function prepareCache({ config }: RunnerContext, spec: JobSpec): Promise<Mount> {
  const source = userCacheDir(config.storageRoot, spec);
  await mkdir(source, { recursive: true });
  // A container's engine needs the folder before the runner starts, so a new one may already be there.
  const isNew = (await readdir(source)).length === 0;
  const folders = isNew ? ['.', 'hub', 'huggingface'] : ['.'];
  for (const folder of folders.map((name) => join(source, name))) {
    await mkdir(folder, { recursive: true });
    if (config.jobUser) await chown(folder, config.jobUser.uid, config.jobUser.gid);
  }
  return { source, access: 'write' };
}

async function prepareDatasets(context: RunnerContext, spec: JobSpec, signal: AbortSignal): Promise<Mount[]> {
  const { config, layout, journal } = context;
  const cache = dataCacheDir(config.storageRoot);
  // The job's view of the cache is this skeleton, with its own datasets mounted into it.
  const skeleton = join(layout.scratch, 'datasets');
  await mkdir(skeleton, { recursive: true });
  // A runner's container has only the parts of the cache that its run needs.
  if (!spec.containers) await mkdir(cache, { recursive: true });
  const mounts: Mount[] = [{ source: skeleton, target: cache, access: 'read' }];
  for (const dataset of spec.datasets) {
    const ref = formatReference(dataset);
    const source = await buildOnce(datasetDir(config.storageRoot, dataset), (into) => {
      journal.notice(`dataset: fetching ${ref} into the cache`);
      return fetchArchive(context, { label: `The dataset ${ref}`, digest: dataset.archive_digest, into }, signal);
    });
    await mkdir(skeleton + source.slice(cache.length), { recursive: true });
    mounts.push({ source, access: 'read' });
  }
  return mounts;
}

async function prepareVolumes({ config, layout }: RunnerContext, spec: JobSpec): Promise<Mount[]> {
  await mkdir(layout.volumes, { recursive: true });
  const mounts: Mount[] = [{ source: layout.volumes, access: 'read' }];
  for (const volume of spec.volumes) {
    const [source, target] = [volumeDir(config.storageRoot, volume), join(layout.volumes, volume.name)];
    await (spec.isolation === 'none' ? symlink(source, target) : mkdir(target));
    mounts.push({ source, target, access: 'read' });
  }
  return mounts;
}
