// How a source's own code is run: with its own Python, confined, and with no network unless its manifest asks.
import { join } from 'node:path';
import type { Mount } from '../../contract/isolation.ts';
import { chownTree } from '../../files/trees.ts';
import { stageSdks } from '../../installation/installation.ts';
import { networkVariables } from '../../isolation/installer-variables.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import type { Machine } from '../site.ts';
import type { PythonRuntime } from './interpreter.ts';

const VARIABLES = {
  // The order of a set decides the tasks of some generators.
  PYTHONHASHSEED: '0',
  // Workers are forked, and a fork leaves a library's threads behind.
  OMP_NUM_THREADS: '1',
  OPENBLAS_NUM_THREADS: '1',
  TOKENIZERS_PARALLELISM: 'false',
  DO_NOT_TRACK: '1',
  HF_HUB_DISABLE_TELEMETRY: '1',
  GRADIO_ANALYTICS_ENABLED: 'False',
  WANDB_MODE: 'disabled',
};

/** With these, a download fails at once, and does not retry for minutes. */
const OFFLINE = { HF_HUB_OFFLINE: '1', HF_DATASETS_OFFLINE: '1' };

export interface SourceCode {
  /** A private copy of the environment's files. */
  sourceDir: string;
  environmentDir: string;
  runtime: PythonRuntime;
  hasNetwork: boolean;
}

/** The caller adds a module's name and its arguments to the command. */
export async function sourceProcess(machine: Machine, code: SourceCode): Promise<TreeOptions> {
  const { sourceDir, environmentDir, runtime, hasNetwork } = code;
  const { confinement, scratchDir, tag } = machine;
  const { pythonPath } = stageSdks(sourceDir);
  if (confinement?.user) await chownTree(sourceDir, confinement.user);
  const bin = join(environmentDir, 'bin');
  const own: Mount[] = [sourceDir, environmentDir].map((source) => ({ source, access: 'read' }));
  return {
    command: [join(bin, 'python'), '-B', '-m'],
    cwd: sourceDir,
    env: {
      ...runtimeVariables({ ...runtime, path: [bin], env: { VIRTUAL_ENV: environmentDir } }),
      ...VARIABLES,
      ...(hasNetwork ? networkVariables(process.env) : OFFLINE),
      PYTHONPATH: pythonPath,
    },
    confinement,
    isOffline: !hasNetwork,
    mounts: [...runtimeMounts(runtime), ...own],
    scratchDir: join(scratchDir, 'source'),
    tag,
  };
}
