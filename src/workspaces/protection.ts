// Which of a policy's changes could alter the grader.
import { posix } from 'node:path';
import ignore from 'ignore';
import type { Change, PreparedImage } from './provider.ts';
import { shadowsPython } from './python-shadows.ts';

const GRADERS_FOLDERS = ['/tests', '/logs', '/solution'];
const SYSTEM_FOLDERS = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/usr', '/etc', '/opt', '/nix'];
const PACKAGE_DATABASES = ['/var/lib/dpkg', '/var/lib/apt', '/var/cache/apt', '/var/lib/rpm'];

/** Python and its test runners load these by themselves, from wherever they lie. */
const HOOK =
  /\/(conftest\.py|tox\.ini|site-packages|__pycache__|_pytest|((site|user)customize|\.?pytest|unittest)(\.[^/]*)?)(\/|$)|\.pyc$/;

/** Runners look for these in every folder above the one that they run in. */
const SOUGHT_UPWARDS = /^(\..*|.*\.(cfg|ini|toml)|.*\.config\..*|node_modules|package\.json|go\.(work|mod))$/;

/** Each is a pattern as in .gitignore, below the working folder, or a path from the root if it starts with "/". */
export interface GradingRules {
  protect: string[];
  /** These win over `protect`, and over what is always protected. */
  keep: string[];
  /** The tests start Python so that it looks for modules in the working folder first. */
  importsFromWorkdir?: boolean;
  /** The tests' own PYTHONPATH. The image's counts too. */
  pythonPath?: string;
}

/** Both are absolute and tidy. It is called for every change, so it parses neither. */
export function isAtOrBelow(path: string, folder: string): boolean {
  return folder === '/' || (path.startsWith(folder) && (path[folder.length] ?? '/') === '/');
}

export function protectionOf(
  image: Pick<PreparedImage, 'workdir' | 'env'>,
  rules: GradingRules,
): (change: Change) => boolean {
  const [workdir, home] = [posix.resolve('/', image.workdir), posix.resolve('/', image.env.HOME ?? '/root')];
  const dotFiles = `${posix.join(home, '/')}.`;
  const onPath = (image.env.PATH ?? '')
    .split(':')
    .flatMap((folder) => (folder.startsWith('/') ? posix.resolve(folder) : []));
  // The folder above a `bin` is an installation, such as a virtual environment.
  const installations = onPath.filter((folder) => /\/s?bin$/.test(folder)).map((folder) => posix.dirname(folder));
  const programs = [...onPath, ...installations].filter((one) => !isAtOrBelow(workdir, one) && !isAtOrBelow(home, one));
  const [isKept, isNamed] = [matcherOf(rules.keep, workdir), matcherOf(rules.protect, workdir)];
  const pythonPaths = [image.env.PYTHONPATH, rules.pythonPath].flatMap((folders) => folders?.split(':') ?? []);
  const importedFrom = [...pythonPaths, ...(rules.importsFromWorkdir ? ['.'] : [])].map((folder) =>
    posix.resolve(workdir, folder),
  );
  const parents = ['/'];
  for (let up = posix.dirname(workdir); up !== '/'; up = posix.dirname(up)) parents.push(`${up}/`);
  // Many images have their working folder in /usr/src or /opt.
  const isOwnWork = (path: string, folder: string) => isAtOrBelow(workdir, folder) && isAtOrBelow(path, workdir);
  const isSoughtUpwards = (path: string) =>
    parents.some((parent) => {
      const [name = ''] = path.startsWith(parent) ? path.slice(parent.length).split('/', 1) : [];
      return SOUGHT_UPWARDS.test(name) && !isAtOrBelow(workdir, parent + name);
    });

  return (change) => {
    const { path, after } = change;
    if (GRADERS_FOLDERS.some((folder) => isAtOrBelow(path, folder) && !isOwnWork(path, folder))) return true;
    // As a link, one of these would lead to a folder in which nothing is protected.
    if (isAtOrBelow(workdir, path) || isAtOrBelow(home, path)) return after !== 'folder';
    if (isKept(change)) return false;
    if (
      [...SYSTEM_FOLDERS, ...PACKAGE_DATABASES].some((folder) => isAtOrBelow(path, folder) && !isOwnWork(path, folder))
    )
      return true;
    if (programs.some((folder) => isAtOrBelow(path, folder)) || path.startsWith(dotFiles) || isSoughtUpwards(path))
      return true;
    if (importedFrom.some((folder) => shadowsPython(change, folder))) return true;
    return !(after === undefined && isCache(path)) && (HOOK.test(path) || isNamed(change));
  };
}

/**
 * Through such a link, a file of the policy's would read as the tests' own expected output. Each link is judged alone,
 * so one to "/" counts too, and so does a ".." that comes after a name, since that name may be a link itself.
 */
export function leadsToGrader(path: string, destination: string, workdir: string): boolean {
  if (/(^|\/)(?!\.\.?\/)[^/]+\/+(\.\/+)*\.\.(\/|$)/.test(destination)) return true;
  const target = posix.resolve(posix.dirname(path), destination);
  if (target === '/dev/null' || (workdir !== '/' && isAtOrBelow(target, workdir))) return false;
  return target === '/' || [...GRADERS_FOLDERS, '/proc', '/dev'].some((folder) => isAtOrBelow(target, folder));
}

/** What running code or git leaves behind, which tells a reader nothing. */
export function isCache(path: string): boolean {
  return /\/(__pycache__|\.(pytest|mypy|ruff)_cache|\.cache|\.git)(\/|$)/.test(path);
}

function matcherOf(patterns: string[], workdir: string): (change: Change) => boolean {
  const options = { ignorecase: false, allowRelativePaths: true };
  const fromRoot = ignore(options).add(patterns.filter((pattern) => pattern.startsWith('/')));
  const below = ignore(options).add(patterns.filter((pattern) => !pattern.startsWith('/')));
  const prefix = posix.join(workdir, '/');
  return ({ path, before, after }) => {
    const named = before === 'folder' || after === 'folder' ? `${path}/` : path;
    return fromRoot.ignores(named.slice(1)) || (path.startsWith(prefix) && below.ignores(named.slice(prefix.length)));
  };
}
