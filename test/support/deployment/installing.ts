import { execFile, execFileSync, type SpawnOptions } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';

/** Without what `npm test` and a git hook hand down, which would point npm and git at the checkout. */
export function withoutCheckout(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isHandedDown = (name: string) => /^(npm_config_.*prefix|GIT_(DIR|INDEX_FILE|WORK_TREE))$/.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isHandedDown(name)));
}

const SHELL_ENV = withoutCheckout(process.env);

const git = (cwd: string, ...args: string[]) => execFileSync('git', args, { cwd, env: SHELL_ENV, encoding: 'utf8' });

/** A new repository of the working tree as it is now, whatever history the checkout has. Gives its files. */
export function snapshotCheckout(dir: string): string[] {
  // Under sudo the checkout is someone else's.
  const listing = ['-c', 'safe.directory=*', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const files = git(INSTALL_ROOT, ...listing)
    .split('\0')
    .filter((path) => path && existsSync(join(INSTALL_ROOT, path)));
  for (const path of files) cpSync(join(INSTALL_ROOT, path), join(dir, path));
  git(dir, 'init', '--quiet');
  git(dir, 'add', '--all');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@localhost', '-c', 'commit.gpgsign=false'];
  git(dir, ...author, 'commit', '--quiet', '--no-verify', '--message=Snapshot');
  return files;
}

/** Saves an `npm ci`. Each package has a link of its own, so nothing done to this folder can empty the checkout's. */
export function lendDependencies(dir: string): void {
  const [from, to] = [join(INSTALL_ROOT, 'node_modules'), join(dir, 'node_modules')];
  mkdirSync(to);
  for (const name of readdirSync(from)) if (!name.startsWith('.')) symlinkSync(join(from, name), join(to, name));
  writeFileSync(join(to, '.package-lock.json'), '{}');
}

/** Gives what it printed on stdout. */
export async function npm(args: string[], { env, ...options }: SpawnOptions): Promise<string> {
  const quiet = ['--prefer-offline', '--no-audit', '--no-fund', '--no-update-notifier'];
  const run = promisify(execFile)('npm', [...args, ...quiet], { ...options, env: { ...SHELL_ENV, ...env } });
  return (await run).stdout;
}
