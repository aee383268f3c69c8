// uv resolves and installs a source's packages. Building a package runs its authors' code, so uv is confined too.
import { chown, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Mount } from '../../contract/isolation.ts';
import type { Runtime } from '../../contract/runtime.ts';
import { findProgram, resolveLinks } from '../../files/paths.ts';
import { installerVariables } from '../../isolation/installer-variables.ts';
import type { TreeOptions } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import type { Machine } from '../site.ts';
import { installRequirements } from '../workers/requirements.ts';
import { runStep } from './steps.ts';

export const UV_REQUIREMENT = 'uv==0.13.15';

export interface UvStep {
  title: string;
  advice: string;
  /** A shell script, in which `uv` is on the PATH. */
  script: string;
  args: string[];
  /** A folder that it may write to, which is its working directory. */
  dir: string;
  readable?: string[];
  runtime: Runtime;
}

/** Its download cache is the machine's scratch folder. A shared one would let one author's build change another's. */
export async function runUv(machine: Machine, step: UvStep, onNotice: (line: string) => void): Promise<void> {
  const { title, advice, script, args, dir, readable = [], runtime } = step;
  const user = machine.confinement?.user;
  if (user) await chown(dir, user.uid, user.gid);
  const uv = await findUv(machine, onNotice);
  const tree = installerTree(machine, runtime, dir);
  const mounts: Mount[] = [uv, ...readable].map((source) => ({ source, access: 'read' }));
  const command = ['/bin/sh', '-ec', `program=$1; shift; uv() { "$program" "$@"; }; ${script}`, 'uv', uv, ...args];
  const env = { ...uvDefaults(tree.env), ...tree.env, UV_NO_CONFIG: '1', NO_COLOR: '1' };
  mounts.push(...tree.mounts, { source: dir, access: 'write' });
  await runStep({ title, advice, tree: { ...tree, env, mounts, command } }, onNotice);
}

/** uv reads none of pip's settings, and by itself trusts none of the system's certificates. */
function uvDefaults({ PIP_INDEX_URL: index, PIP_EXTRA_INDEX_URL: extra }: Record<string, string>) {
  return { UV_SYSTEM_CERTS: '1', ...(index && { UV_INDEX_URL: index }), ...(extra && { UV_EXTRA_INDEX_URL: extra }) };
}

function installerTree({ confinement, scratchDir, tag }: Machine, runtime: Runtime, cwd: string) {
  const env: TreeOptions['env'] = { ...runtimeVariables(runtime), ...installerVariables(process.env) };
  return { cwd, env, confinement, mounts: runtimeMounts(runtime), scratchDir: join(scratchDir, 'installer'), tag };
}

async function findUv(machine: Machine, onNotice: (line: string) => void): Promise<string> {
  const installed = findProgram('uv');
  if (installed) return resolveLinks(installed);
  const { runtime, requirementsCache: cacheDir } = machine;
  if (!runtime.python)
    throw new TrainplaneError('runtime_unavailable', 'A source needs uv or python3, and neither is on PATH. Add one.');
  await mkdir(cacheDir, { recursive: true });
  const requirements = {
    key: UV_REQUIREMENT,
    names: [UV_REQUIREMENT],
    notice: 'source: fetching uv',
    failure: 'uv could not be fetched. Install it, as https://docs.astral.sh/uv/ describes.',
  };
  const tree = installerTree(machine, runtime, '/');
  return join(await installRequirements(requirements, { cacheDir, python: runtime.python, tree, onNotice }), 'bin/uv');
}
