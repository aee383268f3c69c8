import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { buildOnce } from '../../files/build-once.ts';
import { findProgram } from '../../files/paths.ts';
import { removeTree } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { activePython } from '../../isolation/runtime.ts';
import type { RuntimeDefinition } from '../../recipes/recipe.ts';
import { note } from '../output/result.ts';

export interface InstallFlags {
  python?: string;
  reinstall?: boolean;
}

/** The environment appears whole or not at all, so a server never admits a job to half of one. */
export async function installRuntime(
  home: HomeLayout,
  id: string,
  { python, requirements }: RuntimeDefinition,
  flags: InstallFlags,
): Promise<{ dir: string; created: boolean }> {
  const dir = join(home.runtimes, id);
  if (existsSync(dir) && !flags.reinstall) return { dir, created: false };
  // A job may run as another user, who has to read it.
  process.umask(0o022);
  const uv = findProgram('uv') ?? (await fetchUv(home));
  await removeTree(dir);
  await buildOnce(dir, async (draft) => {
    note(`Installing ${requirements.join(' ')} for Python ${flags.python ?? python}.`);
    const options = ['--relocatable', '--no-project', '--quiet', '--python', flags.python ?? python];
    await run(uv, ['venv', ...options, draft], `Install Python ${python}, and name it with --python.`);
    // Jobs get it read-only, and would otherwise compile every module at every start.
    const install = ['pip', 'install', '--compile-bytecode', '--python', draft, ...requirements];
    await run(uv, install, 'Its message is above. Behind a proxy with its own certificates, set UV_NATIVE_TLS=1.');
  });
  return { dir, created: true };
}

async function fetchUv(home: HomeLayout): Promise<string> {
  const advice = 'Install uv, as https://docs.astral.sh/uv/ describes.';
  const dir = await buildOnce(join(home.runtimes, 'uv'), async (draft) => {
    const python = activePython();
    if (!python) throw new TrainplaneError('runtime_unavailable', `There is neither uv nor python3 on PATH. ${advice}`);
    note('Fetching uv.');
    await run(python, ['-m', 'venv', draft], advice);
    await run(join(draft, 'bin', 'pip'), ['install', '--quiet', '--disable-pip-version-check', 'uv'], advice);
  });
  return join(dir, 'bin', 'uv');
}

async function run(program: string, args: string[], advice: string): Promise<void> {
  const [code] = await once(spawn(program, args, { stdio: ['ignore', 2, 2] }), 'close');
  if (code !== 0)
    throw new TrainplaneError('failed', `"${program} ${args[0]}" failed, so nothing was installed. ${advice}`);
}
