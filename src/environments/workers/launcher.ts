import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { parsePluginEntry } from '../../contract/plugin-entry.ts';
import type { Runtime } from '../../contract/runtime.ts';
import { chownTree } from '../../files/trees.ts';
import { type StagedSdks, stageSdks } from '../../installation/installation.ts';
import { installerVariables } from '../../isolation/installer-variables.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import type { Listeners, Site } from '../site.ts';
import { WorkerPool } from './pool.ts';
import type { PluginRole } from './protocol.ts';
import { installRequirements, type Requirements } from './requirements.ts';

/** A folder of code that workers run. */
export interface WorkerCode {
  /** A private copy, which the workers may read. */
  sourceDir: string;
  scratchDir: string;
  env?: Record<string, string>;
  /** Set if the folder has Python requirements to install. */
  requirements?: Requirements;
}

export type StartPool = (pool: {
  role: PluginRole;
  entry: string;
  maxWorkers: number;
  timeoutMs: number;
  isSingleUse?: boolean;
  onFull?: (isFull: boolean) => void;
}) => WorkerPool;

/** Readies a folder of code and its requirements. Each pool that is then started gets a confinement of its own. */
export async function prepareWorkers(site: Site, code: WorkerCode, listeners: Listeners): Promise<StartPool> {
  const { serving, runtime, confinement } = site;
  const { sourceDir, requirements } = code;
  const sdks = stageSdks(sourceDir);
  if (confinement?.user) await chownTree(sourceDir, confinement.user);

  const treeFor = (purpose: string, env: Record<string, string>): Omit<TreeOptions, 'command'> => ({
    cwd: sourceDir,
    env: { ...runtimeVariables(runtime), ...env },
    confinement,
    mounts: [...runtimeMounts(runtime), { source: sourceDir, access: 'read' }],
    scratchDir: join(code.scratchDir, purpose),
    tag: site.tag,
  });
  const packagesDir =
    requirements &&
    (await installRequirements(requirements, {
      cacheDir: site.requirementsCache,
      python: pythonOf(runtime),
      tree: treeFor('installer', installerVariables(process.env)),
      onNotice: listeners.onNotice,
    }));

  return ({ role, entry, maxWorkers, timeoutMs, isSingleUse, onFull }) => {
    const tree = treeFor(role, {
      PYTHONPATH: [sdks.pythonPath, ...(packagesDir ? [packagesDir] : [])].join(':'),
      TUNEPLANE_JOB_ENVIRONMENT_SPLIT: serving.split,
      ...code.env,
    });
    if (packagesDir) tree.mounts.push({ source: packagesDir, access: 'read' });
    return new WorkerPool({
      role,
      maxWorkers,
      timeoutMs,
      isSingleUse,
      onFull,
      tree: { ...tree, command: [...hostCommand(entry, runtime, sdks), role, entry] },
      onOutput: listeners.onPluginOutput,
    });
  };
}

function hostCommand(entry: string, runtime: Runtime, sdks: StagedSdks): string[] {
  if (parsePluginEntry(entry)?.language === 'python') {
    return [pythonOf(runtime).executable, '-B', '-m', 'tuneplane._plugins.host'];
  }
  return [runtime.node, join(sdks.javascriptDir, 'plugin-host.js')];
}

function pythonOf({ python }: Runtime): NonNullable<Runtime['python']> {
  if (python) return python;
  throw new TrainplaneError(
    'runtime_unavailable',
    "This environment's verifier or tools need Python. Put python3 on your PATH.",
  );
}
