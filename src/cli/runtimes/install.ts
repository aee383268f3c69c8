import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { TrainplaneError } from '../../contract/errors.ts';
import { buildOnce } from '../../files/build-once.ts';
import { withLock } from '../../files/lock.ts';
import { findProgram } from '../../files/paths.ts';
import { removeTree } from '../../files/trees.ts';
import { type Added, notableAmong, readAdded } from '../../installation/added-packages.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { activePython, installedVersions } from '../../isolation/runtime.ts';
import type { Extra, RuntimeDefinition } from '../../recipes/recipe.ts';
import { setAddedPackages } from './add-packages.ts';
import { removeEarlierBuilds, replaceBuild, warnOfRebuild } from './earlier-builds.ts';
import { changedRequirements, nameOf, sortWanted } from './requirements.ts';
import { compileModules, INSTALL_ADVICE, requireStep } from './step.ts';
import { backendOf, chooseTorchBackend, FROM_PYPI } from './torch-backend.ts';

export interface InstallFlags {
  python?: string;
  reinstall?: boolean;
  with?: string[];
  without?: string[];
  torchBackend?: string;
}

interface Contents {
  extras: string[];
  /** The requirements that are added beside those. */
  packages: string[];
  /** What was added before this change. */
  earlier: Added;
}

export interface Installed {
  dir: string;
  /** Whether it was built, for the first time or again. */
  created: boolean;
  changed: boolean;
  /** The versions of its extras and added packages. */
  packages: Record<string, string>;
  /** Its own versions of the packages that added ones take the place of. */
  shadowed: Record<string, string>;
}

/**
 * The environment appears whole or not at all, so a server never admits a job to half of one. An earlier one stays
 * until its replacement is built, and hands on its extras and added packages.
 */
export function installRuntime(
  home: HomeLayout,
  id: string,
  runtime: RuntimeDefinition,
  flags: InstallFlags,
): Promise<Installed> {
  const dir = join(home.runtimes, id);
  const asked = sortWanted(runtime, flags.with ?? []);
  // A job may run as another user, who has to read it.
  process.umask(0o022);
  // Two changes at once would each drop what the other adds.
  return withLock(`${dir}.change`, async () => {
    const present = await contentsOf(dir, runtime);
    const wanted = {
      ...present,
      extras: [...new Set([...present.extras, ...asked.extras])],
      packages: changedRequirements(present.packages, asked.packages, flags.without ?? []),
    };
    const created =
      !existsSync(dir) ||
      Boolean(flags.reinstall || flags.torchBackend) ||
      wanted.extras.length > present.extras.length;
    const changed = created || !isDeepStrictEqual(wanted.packages, present.packages);
    if (changed) {
      const uv = findProgram('uv') ?? (await fetchUv(home));
      await (created ? rebuild(uv, dir, runtime, wanted, flags) : addPackages(uv, dir, runtime, wanted));
    }
    await removeEarlierBuilds(dir, home.runs);
    const added = readAdded(dir);
    const packages = await versionsIn(dir, [...wanted.extras, ...notableAmong(added)]);
    return { dir, created, changed, packages, shadowed: added.shadowed };
  });
}

async function rebuild(uv: string, dir: string, runtime: RuntimeDefinition, wanted: Contents, flags: InstallFlags) {
  const installedTorch = flags.reinstall ? undefined : (await versionsIn(dir, ['torch'])).torch;
  const make = async (draft: string) => {
    await build(uv, draft, runtime, wanted, { ...flags, installedTorch });
    if (wanted.packages.length > 0 || wanted.earlier.layer) await addPackages(uv, draft, runtime, wanted);
  };
  if (!existsSync(dir)) return void (await buildOnce(dir, make));
  warnOfRebuild();
  const next = `${dir}.next`;
  await removeTree(next);
  await replaceBuild(dir, await buildOnce(next, make));
}

async function build(
  uv: string,
  draft: string,
  runtime: RuntimeDefinition,
  wanted: Contents,
  flags: InstallFlags & { installedTorch?: string },
): Promise<void> {
  const python = flags.python ?? runtime.python;
  const parts = partsOf(runtime, wanted);
  const requirements = parts.flatMap((part) => part.requirements);
  await requireStep(`Install Python ${runtime.python}, and name it with --python.`, {
    title: `Making an environment with Python ${python}`,
    command: [uv, 'venv', '--relocatable', '--no-project', '--quiet', '--python', python, draft],
  });
  const backend = await chooseTorchBackend({
    install: [uv, 'pip', 'install', '--python', draft],
    requirements,
    hasKernels: parts.some(({ hasKernels }) => hasKernels),
    asked: flags.torchBackend ?? process.env.UV_TORCH_BACKEND,
    installed: flags.installedTorch,
  });
  await requireStep(INSTALL_ADVICE, {
    title: 'Installing the packages',
    command: [...(await installCommand(uv, draft, backend, runtime.leftOut)), ...requirements],
    output: 'bars',
  });
  await compileModules(draft, join(draft, 'lib'));
}

async function addPackages(uv: string, dir: string, runtime: RuntimeDefinition, wanted: Contents): Promise<void> {
  const { torch } = await versionsIn(dir, ['torch']);
  const leftOut = runtime.leftOut?.filter((name) => !wanted.packages.some((one) => nameOf(one) === name));
  const install = await installCommand(uv, dir, backendOf(torch), leftOut);
  const pins = partsOf(runtime, wanted).flatMap((part) => part.requirements);
  const lackedExtras = Object.keys(runtime.extras ?? {}).filter((name) => !wanted.extras.includes(name));
  await setAddedPackages({ dir, install, pins, lackedExtras }, wanted.packages, wanted.earlier);
}

function partsOf(runtime: RuntimeDefinition, { extras }: Contents): (RuntimeDefinition | Extra)[] {
  return [
    runtime,
    ...Object.entries(runtime.extras ?? {}).flatMap(([name, extra]) => (extras.includes(name) ? extra : [])),
  ];
}

async function installCommand(uv: string, dir: string, backend: string, leftOut: string[] = []): Promise<string[]> {
  // uv reads this variable too, and it must not overrule the choice.
  delete process.env.UV_TORCH_BACKEND;
  const options = [
    ...(backend === FROM_PYPI ? [] : [`--torch-backend=${backend}`]),
    ...(await leavingOut(leftOut, dir)),
  ];
  return [uv, 'pip', 'install', '--python', dir, ...options];
}

/** An override whose marker is never true drops a dependency, in every release of uv. */
async function leavingOut(leftOut: string[], dir: string): Promise<string[]> {
  if (leftOut.length === 0) return [];
  const file = join(dir, 'left-out.txt');
  await writeFile(file, leftOut.map((name) => `${name}; sys_platform == "never"\n`).join(''));
  return ['--overrides', file];
}

async function contentsOf(dir: string, { extras = {} }: RuntimeDefinition): Promise<Contents> {
  const earlier = readAdded(dir);
  const present = await versionsIn(dir, Object.keys(extras));
  return { extras: Object.keys(present), packages: Object.values(earlier.requirements), earlier };
}

/** An environment that is missing or broken has nothing installed. */
function versionsIn(dir: string, distributions: string[]): Promise<Record<string, string>> {
  return installedVersions(join(dir, 'bin', 'python'), distributions).catch(() => ({}));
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
