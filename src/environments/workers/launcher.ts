import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Confinement } from '../../contract/isolation.ts';
import { parsePluginEntry } from '../../contract/plugin-entry.ts';
import type { Runtime } from '../../contract/runtime.ts';
import type { Binding } from '../../contract/sandbox.ts';
import { type Serving, usesPython } from '../../contract/serving.ts';
import { chownTree } from '../../files/trees.ts';
import { type StagedSdks, stageSdks } from '../../installation/installation.ts';
import { installerVariables } from '../../isolation/installer-variables.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import { WorkerPool } from './pool.ts';
import type { PluginRole } from './protocol.ts';
import { installRequirements, REQUIREMENTS_FILE } from './requirements.ts';

/** Where and how an environment's plugins run. */
export interface PluginSite {
  serving: Serving;
  digest: string;
  /** A private copy of the files that travel with the split. */
  sourceDir: string;
  scratchDir: string;
  requirementsCache: string;
  runtime: Runtime;
  confinement: Confinement | undefined;
  tag: string;
  judge?: Binding;
  sandbox?: Binding;
  /** The built-in verifier whose code this is, if it is not the environment's. */
  builtin?: string;
}

export interface PluginListeners {
  /** A line for the job's log. */
  onNotice(line: string): void;
  /** What plugins print. It may quote answers, so it must never reach a job's log. */
  onPluginOutput?(text: string): void;
}

export type StartPool = (role: PluginRole, entry: string) => WorkerPool;

/** Readies the plugins' folder and requirements. Tools and the verifier then each get a confinement of their own. */
export async function preparePlugins(site: PluginSite, listeners: PluginListeners): Promise<StartPool> {
  const { serving, sourceDir, runtime, confinement, judge, sandbox } = site;
  const filesDir = serving.files && join(sourceDir, serving.files);
  const sdks = stageSdks(sourceDir);
  if (confinement?.user) await chownTree(sourceDir, confinement.user);

  const treeFor = (purpose: string, env: Record<string, string>): Omit<TreeOptions, 'command'> => ({
    cwd: sourceDir,
    env: { ...runtimeVariables(runtime), ...env },
    confinement,
    mounts: [...runtimeMounts(runtime), { source: sourceDir, access: 'read' }],
    scratchDir: join(site.scratchDir, purpose),
    tag: site.tag,
  });
  const packagesDir =
    (site.builtin || usesPython(serving)) && existsSync(join(sourceDir, REQUIREMENTS_FILE))
      ? await installRequirements({
          cacheDir: site.requirementsCache,
          environmentDigest: site.digest,
          python: pythonOf(runtime),
          tree: treeFor('installer', installerVariables(process.env)),
          builtin: site.builtin,
          onInstall: () =>
            listeners.onNotice(
              site.builtin
                ? `verifier: installing the packages of ${site.builtin}`
                : `plugin: installing ${REQUIREMENTS_FILE}`,
            ),
        })
      : undefined;

  return (role, entry) => {
    const tree = treeFor(role, {
      PYTHONPATH: [sdks.pythonPath, ...(packagesDir ? [packagesDir] : [])].join(':'),
      TUNEPLANE_JOB_ENVIRONMENT_SPLIT: serving.split,
      ...(judge && { TUNEPLANE_JOB_JUDGE_ENDPOINT: judge.endpoint, TUNEPLANE_JOB_JUDGE_TOKEN: judge.token }),
      ...(sandbox && { TUNEPLANE_JOB_SANDBOX_ENDPOINT: sandbox.endpoint, TUNEPLANE_JOB_SANDBOX_TOKEN: sandbox.token }),
      ...(filesDir && { TUNEPLANE_ENVIRONMENT_FILES_DIR: filesDir }),
    });
    if (packagesDir) tree.mounts.push({ source: packagesDir, access: 'read' });
    return new WorkerPool({
      role,
      maxWorkers: serving.max_workers,
      timeoutMs: 1000 * (role === 'tool' ? serving.timeouts.tool : serving.timeouts.verify),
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
