import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { Runtime } from '../contract/runtime.ts';
import { findProgram, isWithin, resolveLinks } from '../files/paths.ts';
import { askPython, brokenPython, PythonFailure } from './ask-python.ts';
import type { Mount } from './mounts.ts';
import { SYSTEM_PATH } from './process-tree.ts';

// Asking the interpreter sees through pyenv's and asdf's shims, which do not work without their owner's home.
const DESCRIBE_PYTHON = `import os, site, sys
del sys.path[0]
user_site = site.ENABLE_USER_SITE and site.getusersitepackages() or ""
# "pip install -e" either adds a folder to the path, or loads a finder that maps packages to folders.
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
mapped = [path + ".py" * (not os.path.exists(path)) for one in finders for path in getattr(one, "MAPPING", {}).values()]
facts = [sys.executable, sys.prefix, sys.base_prefix, user_site, site.getuserbase(), sys.version]
print(*facts, *sys.path, *mapped, sep="\\0", end="")`;

const PRINT_VERSIONS = `import importlib.metadata as metadata, sys
for name in sys.argv[1:]:
    try: print(name, metadata.version(name))
    except metadata.PackageNotFoundError: pass`;

const PARTS_OF_A_PREFIX = ['bin', 'lib', 'lib64', 'include', 'pyvenv.cfg'];

const askedEarly = new Map<string, ReturnType<typeof describePython>>();

/** For a short-lived process that will call `detectRuntime`, and has other work to do first. */
export function askPythonEarly(): void {
  const program = activePython();
  if (!program) return;
  const description = describePython(program);
  // `detectRuntime` reports a failure. Until then it must not count as an unhandled rejection.
  description.catch(() => {});
  askedEarly.set(program, description);
}

/**
 * The Python and Node that are active for this process. Nothing else in the `hidden` folders is mounted. The runtime
 * has no Python if none is on PATH. One that is slow or broken throws a `PythonFailure`.
 */
export async function detectRuntime(hidden: string[], pythonProgram = activePython()): Promise<Runtime> {
  const node = realpathSync(process.execPath);
  const nodeFolders = [dirname(node), join(dirname(node), '..', 'lib')];
  // A global installation's examples lie in Node's lib, which conda's Node cannot start without. Those are covered instead.
  const globalPackages = resolveLinks(join(dirname(node), '..', 'lib', 'node_modules'));
  const secrets = hidden.map(resolveLinks).filter((secret) => !isWithin(secret, globalPackages));
  const isSafe = (folder: string) => !secrets.some((secret) => isWithin(secret, resolveLinks(folder)));
  const runtime: Runtime = { node, path: [dirname(node)], mounts: [node, ...nodeFolders], env: {}, hidden };

  const python = pythonProgram && (await (askedEarly.get(pythonProgram) ?? describePython(pythonProgram)));
  if (python) {
    const { executable, prefix, basePrefix, userSite, userBase, version, importable } = python;
    const prefixes = [prefix, basePrefix];
    for (const bin of linkChain(executable).map((link) => dirname(link))) {
      const isAlias = resolveLinks(dirname(bin)) === resolveLinks(basePrefix);
      (isAlias ? prefixes : runtime.mounts).push(isAlias ? dirname(bin) : bin);
    }
    // `python -m venv .` makes the project itself a prefix.
    const partsOf = (folder: string) =>
      isSafe(folder) ? [folder] : PARTS_OF_A_PREFIX.map((part) => join(folder, part));
    runtime.python = { executable, build: `${process.platform} ${process.arch} ${version}` };
    runtime.path.unshift(dirname(executable));
    runtime.mounts.push(...prefixes.flatMap(partsOf));
    const isMounted = (path: string) => runtime.mounts.some((mount) => isWithin(path, mount));
    runtime.mounts.push(...importable.filter((path) => isAbsolute(path) && !isMounted(path) && !isInAProject(path)));
    if (prefix !== basePrefix) runtime.env.VIRTUAL_ENV = prefix;
    if (existsSync(join(prefix, 'conda-meta'))) runtime.env.CONDA_PREFIX = prefix;
    if (userSite && existsSync(userSite)) {
      runtime.env.PYTHONUSERBASE = userBase;
      runtime.mounts.push(userSite, join(userBase, 'bin'));
      runtime.path.push(join(userBase, 'bin'));
    }
  }
  // A system folder must not lead, or its python3 or node would shadow the active one.
  runtime.path = [...new Set(runtime.path)].filter((folder) => !SYSTEM_PATH.split(':').includes(folder));
  runtime.mounts = [...new Set(runtime.mounts)].filter((path) => existsSync(path) && isSafe(path));
  return runtime;
}

/** For work that may not need Python. If that is slow or broken, it is left out, unless `onFailure` throws. */
export async function detectRuntimeOrNode(
  hidden: string[],
  onFailure: (failure: PythonFailure) => void,
): Promise<Runtime> {
  try {
    return await detectRuntime(hidden);
  } catch (error) {
    if (!(error instanceof PythonFailure)) throw error;
    onFailure(error);
    return detectRuntime(hidden, '');
  }
}

/** The variables that any command in this runtime starts with. */
export function runtimeVariables(runtime: Runtime): Record<string, string> {
  return { PATH: [...runtime.path, SYSTEM_PATH].join(':'), LANG: 'C.UTF-8', PYTHONUNBUFFERED: '1', ...runtime.env };
}

export function runtimeMounts(runtime: Runtime): Mount[] {
  return runtime.mounts.map((source) => ({ source, access: 'read' }));
}

export function activePython(): string | undefined {
  return findProgram('python3') ?? findProgram('python');
}

/** Undefined if that Python lacks the distribution. One that is slow or broken throws a `PythonFailure`. */
export async function installedVersion(python: string, distribution: string): Promise<string | undefined> {
  return (await installedVersions(python, [distribution]))[distribution];
}

/** By name, for those of the distributions that it has. */
export async function installedVersions(python: string, distributions: string[]): Promise<Record<string, string>> {
  const answer = await askPython(python, ['-I', '-c', PRINT_VERSIONS, ...distributions]);
  const lines = answer.split('\n').map((line) => line.trim().split(' '));
  return Object.fromEntries(lines.filter(([name = '']) => distributions.includes(name)));
}

async function describePython(program: string) {
  // -E keeps PYTHONPATH, which a job does not inherit, out of the answer.
  const answer = await askPython(program, ['-E', '-c', DESCRIBE_PYTHON]);
  const [executable, prefix, basePrefix, userSite, userBase = '', version, ...importable] = answer.split('\0');
  if (!executable || !prefix || !basePrefix) throw brokenPython(program, 'it does not answer as Python 3 does');
  return { executable, prefix, basePrefix, userSite, userBase, version, importable };
}

/** A project that is installed with `pip install -e` must not bring its environments along. */
function isInAProject(path: string): boolean {
  return existsSync(join(path, 'tuneplane.yaml')) || (path !== dirname(path) && isInAProject(dirname(path)));
}

/** Every path that opening `path` goes through. A virtual environment's python is a link to a link, and so on. */
function linkChain(path: string): string[] {
  if (!lstatSync(path).isSymbolicLink()) return [path, realpathSync(path)];
  return [path, ...linkChain(resolve(dirname(path), readlinkSync(path)))];
}
