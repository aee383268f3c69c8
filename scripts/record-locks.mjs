// Has a release write a lock file for each of its methods, and keeps them for test/recipes/locks.test.ts.
// Usage: node scripts/record-locks.mjs <a built checkout of the release>
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const KEPT = ['recipe.lock.json', 'config.yaml'];

const release = resolve(process.argv[2] ?? '.');
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8'));
const target = fileURLToPath(new URL(`../test/fixtures/releases/locks/${version}`, import.meta.url));
if (existsSync(target)) throw new Error(`${target} exists, and what a release made never changes.`);

const project = mkdtempSync(join(tmpdir(), 'trainplane-locks-'));
try {
  tp('init');
  for (const { name } of tp('methods')) tp('new', name.replace('/', '-'), '--method', name);
  lockEndpointEvaluation();
  cpSync(join(project, 'experiments'), target, {
    recursive: true,
    filter: (path) => statSync(path).isDirectory() || KEPT.includes(basename(path)),
  });
  console.log(`Wrote ${target}.`);
} finally {
  rmSync(project, { recursive: true });
}

/** `tp methods` does not list this one, but the release's `tp eval --model-url` sends its digest to later servers. */
function lockEndpointEvaluation() {
  const dir = join(project, 'experiments', 'builtin-eval');
  mkdirSync(dir);
  writeFileSync(join(dir, 'config.yaml'), 'model: tiny\nmodel_url: http://127.0.0.1:9/v1\n');
  tp('recipe', 'upgrade', 'builtin-eval', '--method', 'builtin/eval');
}

/** @param {string[]} words */
function tp(...words) {
  const args = [join(release, 'bin', 'tp'), ...words, '--json'];
  const env = { ...process.env, TUNEPLANE_HOME: join(project, 'home') };
  return JSON.parse(execFileSync(process.execPath, args, { cwd: project, env, encoding: 'utf8' }));
}
