import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import ignore, { type Ignore } from 'ignore';
import type { Provenance } from '../../contract/job-spec.ts';
import type { Project } from './project.ts';

export interface GitView {
  provenance: Pick<Provenance, 'git_commit' | 'git_dirty'>;
  isIgnored(path: string, isFolder: boolean): boolean;
}

/** What git makes of a project. Outside git there is no provenance, and `.gitignore` files still count. */
export async function askGit({ root, marker }: Project, folders: string[]): Promise<GitView> {
  const git = (...args: string[]) =>
    promisify(execFile)('git', ['--no-optional-locks', ...args], { cwd: root, maxBuffer: 2 ** 28 }).then(
      ({ stdout }) => stdout,
      () => undefined,
    );
  const [listing, head, changes, ignoredMarker] = await Promise.all([
    git('ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory', '--', ...folders),
    git('rev-parse', '--verify', 'HEAD'),
    git('status', '--porcelain', '--untracked-files=normal', '--', '.'),
    git('check-ignore', marker),
  ]);
  const byFiles = gitignoreReader(root);
  // A repository that ignores the whole project, as one of dotfiles does, is not the project's.
  if (listing === undefined || ignoredMarker) return { provenance: {}, isIgnored: byFiles };

  const ignored = new Set(listing.split('\0'));
  const isInOtherRepository = (path: string) =>
    ancestorsOf(path).some((dir) => dir !== '.' && existsSync(join(root, dir, '.git')));
  return {
    provenance: { git_commit: head?.trim(), git_dirty: Boolean(changes) },
    isIgnored: (path, isFolder) =>
      ignored.has(isFolder ? `${path}/` : path) ||
      ignored.has(path) ||
      (isInOtherRepository(path) && byFiles(path, isFolder)),
  };
}

function gitignoreReader(root: string): GitView['isIgnored'] {
  const rulesByFolder = new Map<string, Ignore>();
  const rulesIn = (dir: string): Ignore => {
    const file = join(root, dir, '.gitignore');
    const rules =
      rulesByFolder.get(dir) ?? ignore({ ignorecase: false }).add(existsSync(file) ? readFileSync(file, 'utf8') : '');
    rulesByFolder.set(dir, rules);
    return rules;
  };
  return (path, isFolder) => {
    // The nearest file that has a rule for it decides.
    for (const dir of ancestorsOf(path)) {
      const { ignored, unignored } = rulesIn(dir).test(posix.relative(dir, path) + (isFolder ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  };
}

/** The nearest first, and "." last. */
function ancestorsOf(path: string): string[] {
  return path === '.' ? [] : [posix.dirname(path), ...ancestorsOf(posix.dirname(path))];
}
