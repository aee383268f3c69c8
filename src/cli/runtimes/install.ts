import { existsSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { buildOnce } from '../../files/build-once.ts';
import { findProgram } from '../../files/paths.ts';
import { removeTree } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { activePython, installedVersion } from '../../isolation/runtime.ts';
import type { RuntimeDefinition } from '../../recipes/recipe.ts';
import { runStep, type Step, withProgress } from './step.ts';
import { chooseTorchBackend, FROM_PYPI } from './torch-backend.ts';

export interface InstallFlags {
  python?: string;
  reinstall?: boolean;
  with?: string[];
  torchBackend?: string;
}

/**
 * The environment appears whole or not at all, so a server never admits a job to half of one. An earlier one stays
 * until its replacement is built, and hands on its extras.
 */
export async function installRuntime(
  home: HomeLayout,
  id: string,
  runtime: RuntimeDefinition,
  flags: InstallFlags,
): Promise<{ dir: string; created: boolean }> {
  const dir = join(home.runtimes, id);
  const present = await extrasIn(dir, runtime);
  const extras = [...new Set([...present, ...(flags.with ?? [])])];
  const isWanted = flags.reinstall || flags.torchBackend || extras.length > present.length;
  if (existsSync(dir) && !isWanted) return { dir, created: false };
  // A job may run as another user, who has to read it.
  process.umask(0o022);
  const uv = findProgram('uv') ?? (await fetchUv(home));
  const installedTorch = flags.reinstall ? undefined : await versionIn(dir, 'torch');
  const make = (draft: string) => build(uv, draft, runtime, { ...flags, with: extras, installedTorch });
  if (!existsSync(dir)) return { dir: await buildOnce(dir, make), created: true };

  const next = `${dir}.next`;
  await removeTree(next);
  await buildOnce(next, make);
  await withProgress('Removing the earlier build', () => removeTree(dir));
  await rename(next, dir);
  return { dir, created: true };
}

async function build(
  uv: string,
  draft: string,
  runtime: RuntimeDefinition,
  flags: InstallFlags & { installedTorch?: string },
): Promise<void> {
  const python = flags.python ?? runtime.python;
  const extras = Object.entries(runtime.extras ?? {}).filter(([name]) => flags.with?.includes(name));
  const parts = [runtime, ...extras.map(([, extra]) => extra)];
  const requirements = parts.flatMap((part) => part.requirements);
  await requireStep(`Install Python ${runtime.python}, and name it with --python.`, {
    title: `Making an environment with Python ${python}`,
    command: [uv, 'venv', '--relocatable', '--no-project', '--quiet', '--python', python, draft],
  });
  const install = [uv, 'pip', 'install', '--python', draft];
  const backend = await chooseTorchBackend({
    install,
    requirements,
    hasKernels: parts.some(({ hasKernels }) => hasKernels),
    asked: flags.torchBackend ?? process.env.UV_TORCH_BACKEND,
    installed: flags.installedTorch,
  });
  // uv reads this variable too, and it must not overrule the choice.
  delete process.env.UV_TORCH_BACKEND;
  const options = [
    ...(backend === FROM_PYPI ? [] : [`--torch-backend=${backend}`]),
    ...(await leavingOut(runtime, draft)),
  ];
  await requireStep('Its message is above. Behind a proxy with its own certificates, set UV_SYSTEM_CERTS=1.', {
    title: 'Installing the packages',
    command: [...install, ...options, ...requirements],
    output: 'bars',
  });
  // Jobs get it read-only, and would otherwise compile every module at every start. Some files never compile.
  await runStep({
    title: 'Compiling the modules',
    command: [join(draft, 'bin', 'python'), '-W', 'ignore', '-m', 'compileall', '-qq', '-j0', join(draft, 'lib')],
  });
}

/** An override whose marker is never true drops a dependency, in every release of uv. */
async function leavingOut({ leftOut }: RuntimeDefinition, draft: string): Promise<string[]> {
  if (!leftOut) return [];
  const file = join(draft, 'left-out.txt');
  await writeFile(file, leftOut.map((name) => `${name}; sys_platform == "never"\n`).join(''));
  return ['--overrides', file];
}

async function extrasIn(dir: string, { extras = {} }: RuntimeDefinition): Promise<string[]> {
  const names = Object.keys(extras);
  const versions = await Promise.all(names.map((name) => versionIn(dir, name)));
  return names.filter((_, index) => versions[index]);
}

/** An environment that is missing or broken has nothing installed. */
function versionIn(dir: string, distribution: string): Promise<string | undefined> {
  return installedVersion(join(dir, 'bin', 'python'), distribution).catch(() => undefined);
}

async function fetchUv(home: HomeLayout): Promise<string> {
  const advice = 'Install uv, as https://docs.astral.sh/uv/ describes.';
  const dir = await buildOnce(join(home.runtimes, 'uv'), async (draft) => {
    const python = activePython();
    if (!python) throw new TrainplaneError('runtime_unavailable', `There is neither uv nor python3 on PATH. ${advice}`);
    await requireStep(advice, { title: 'Making an environment for uv', command: [python, '-m', 'venv', draft] });
    const command = [join(draft, 'bin', 'pip'), 'install', '--quiet', '--disable-pip-version-check', 'uv'];
    await requireStep(advice, { title: 'Fetching uv', command });
  });
  return join(dir, 'bin', 'uv');
}

async function requireStep(advice: string, step: Step): Promise<void> {
  const { ok } = await runStep(step);
  if (!ok) throw new TrainplaneError('failed', `${step.title} failed, so nothing was installed. ${advice}`);
}
