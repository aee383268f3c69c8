// Takes a fresh clone to a built one. It imports nothing from node_modules until that is known to be current.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** @param {string} path */
const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
  // npm hands its flags down to a script, and this one may be running for `npm install --global` or `npm pack --dry-run`.
  const here = ['--no-global', '--location=project', '--prefix=.', '--no-dry-run', '--include=dev'];
  // No dependency needs its scripts, and this package's `prepare` would come back here.
  execFileSync('npm', ['ci', ...here, '--ignore-scripts', '--no-audit', '--no-fund'], { stdio: ['ignore', 2, 2] });
}
await import('./build.mjs');
