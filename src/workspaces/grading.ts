// Grading happens in a new container, which gets the policy's work and none of what could alter the grader. Undoing a
// change is safer than spotting an attack: a replaced runner is simply not there.
import { posix } from 'node:path';
import ignore from 'ignore';
import { isWithin } from '../files/paths.ts';
import type { Change, PreparedImage, Snapshot } from './provider.ts';

const GRADERS_FOLDERS = ['/tests', '/logs', '/solution'];
const SYSTEM_FOLDERS = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/usr', '/etc', '/opt', '/nix'];
const PACKAGE_DATABASES = ['/var/lib/dpkg', '/var/lib/apt', '/var/cache/apt', '/var/lib/rpm'];

/** Python and its test runners load these by themselves, from wherever they lie. */
const HOOKS = [
  ...['conftest.py', 'sitecustomize', 'sitecustomize.*', 'usercustomize', 'usercustomize.*', 'site-packages'],
  ...['pytest', 'pytest.*', '.pytest.*', '_pytest', 'unittest', 'unittest.*', 'tox.ini', '__pycache__', '*.pyc'],
];

/** Through a link to one of these, a file of the policy's would read as the tests' own expected output. */
const LEADS_TO_THE_GRADER = /(^|\/)(tests|logs\/verifier|solution|proc|dev\/fd)(\/|$)/;

/** Each is a pattern as in .gitignore, below the working folder, or a path from the root if it starts with "/". */
export interface GradingRules {
  protect: string[];
  /** These win over `protect`, and over what is always protected. */
  keep: string[];
}

/** `undone` names each thing that is left out, and not what lies below it. */
export async function changesToGrade(
  snapshot: Pick<Snapshot, 'changes' | 'read'>,
  image: Pick<PreparedImage, 'workdir' | 'env'>,
  rules: GradingRules,
): Promise<{ kept: Change[]; undone: string[] }> {
  const isProtected = protectionOf(image, rules);
  const dropped = new Set<Change>();
  for (const change of snapshot.changes) {
    const destination = change.after === 'link' ? String(await snapshot.read('after', change.path, 4096)) : '';
    if (isProtected(change) || LEADS_TO_THE_GRADER.test(posix.normalize(destination))) dropped.add(change);
  }

  // A folder cannot go while something protected is in it.
  const holdsProtected = ancestorsOf([...dropped].filter(({ before }) => before));
  for (const change of snapshot.changes) {
    if (change.before === 'folder' && change.after !== 'folder' && holdsProtected.has(change.path)) dropped.add(change);
  }

  const holdsKept = ancestorsOf(snapshot.changes.filter((change) => !dropped.has(change)));
  const [kept, undone, missing]: [Change[], string[], Set<string>] = [[], [], new Set()];
  for (const change of snapshot.changes) {
    const { path, before, after } = change;
    const isInMissing = missing.has(posix.dirname(path));
    const isWayToKept = after === 'folder' && (before ?? 'folder') === 'folder' && holdsKept.has(path);
    if (!isInMissing && (isWayToKept || !dropped.has(change))) kept.push(change);
    else if (before !== 'folder' || !(after === 'folder' || holdsKept.has(path))) {
      missing.add(path);
      if (!isInMissing && !isCache(path)) undone.push(path);
    }
  }
  return { kept, undone };
}

function protectionOf({ workdir, env }: Pick<PreparedImage, 'workdir' | 'env'>, rules: GradingRules) {
  const home = env.HOME ?? '/root';
  const dotFiles = `${posix.join(home, '/')}.`;
  const onPath = (env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  // The folder above a `bin` is an installation, such as a virtual environment.
  const installations = onPath.filter((folder) => /\/s?bin\/?$/.test(folder)).map((folder) => posix.dirname(folder));
  const programs = [...onPath, ...installations].filter((one) => !isWithin(workdir, one) && !isWithin(home, one));
  const system = [...SYSTEM_FOLDERS, ...PACKAGE_DATABASES];
  const [isKept, isNamed] = [matcherOf(rules.keep, workdir), matcherOf(rules.protect, workdir)];
  const isHook = matcherOf(HOOKS, '/');

  return (change: Change): boolean => {
    const { path, after } = change;
    if (GRADERS_FOLDERS.some((folder) => isWithin(path, folder) && !isWithin(workdir, folder))) return true;
    if (isKept(change)) return false;
    // Many images have their working folder in /usr/src or /opt.
    if (system.some((folder) => isWithin(path, folder) && !(isWithin(workdir, folder) && isWithin(path, workdir))))
      return true;
    if (programs.some((folder) => isWithin(path, folder)) || path.startsWith(dotFiles)) return true;
    return !(after === undefined && isCache(path)) && (isHook(change) || isNamed(change));
  };
}

function matcherOf(patterns: string[], workdir: string): (change: Change) => boolean {
  const options = { ignorecase: false, allowRelativePaths: true };
  const fromRoot = ignore(options).add(patterns.filter((pattern) => pattern.startsWith('/')));
  const below = ignore(options).add(patterns.filter((pattern) => !pattern.startsWith('/')));
  return ({ path, before, after }) => {
    const ending = before === 'folder' || after === 'folder' ? '/' : '';
    if (fromRoot.ignores(path.slice(1) + ending)) return true;
    return path !== workdir && isWithin(path, workdir) && below.ignores(posix.relative(workdir, path) + ending);
  };
}

function ancestorsOf(changes: Change[]): Set<string> {
  const ancestors = new Set<string>();
  for (const { path } of changes) {
    for (let up = posix.dirname(path); !ancestors.has(up); up = posix.dirname(up)) ancestors.add(up);
  }
  return ancestors;
}

/** What running code or git leaves behind, which tells a reader nothing. */
export function isCache(path: string): boolean {
  return /\/(__pycache__|\.(pytest|mypy|ruff)_cache|\.cache|\.git)(\/|$)/.test(path);
}
