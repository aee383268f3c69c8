// npm runs this after `npm ci`, before `npm pack`, and twice in the clone that it makes of a git URL: first in a nested
// install, and then as it packs that clone. It builds once either way.
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const VENDORED = join('dist', 'node_modules');

const isNested = Boolean(process.env._PACOTE_NO_PREPARE_);
const globalPlace = join(process.env.npm_config_global_prefix ?? '', 'lib', 'node_modules', 'trainplane');

if (isNested && existsSync(globalPlace) && realpathSync(globalPlace) === process.cwd()) {
  // The nested install has inherited --global. In place of the folder that the outer one is filling, dependencies and
  // all, it has put a link to this clone, which is about to be removed.
  await import('./setup.mjs');
  vendorDependencies();
  unlinkSync(globalPlace);
  mkdirSync(globalPlace);
} else if (!isNested && !existsSync(VENDORED)) {
  await import('./setup.mjs');
}

function vendorDependencies() {
  /** @type {{ packages: Record<string, { dev?: boolean }> }} */
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  for (const [path, { dev }] of Object.entries(packages)) {
    // Other platforms' binaries are in the lock file too.
    if (path && !dev && existsSync(path)) cpSync(path, join('dist', path), { recursive: true });
  }
}
