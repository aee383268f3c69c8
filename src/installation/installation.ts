import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The folder that this copy of Trainplane is installed in. */
export const INSTALL_ROOT = findPackageRoot(dirname(fileURLToPath(import.meta.url)));

export const CORE_VERSION: string = JSON.parse(readFileSync(join(INSTALL_ROOT, 'package.json'), 'utf8')).version;

type Program =
  'cli' | 'server' | 'backup' | 'runner' | 'node-agent' | 'episode-server' | 'kubernetes' | 'with-code-cache';

export function programPath(program: Program): string {
  return join(INSTALL_ROOT, 'dist', `${program}.js`);
}

/** Runs one of the programs in this process, and gives what it exports. One that is slow to start exports `started`. */
export async function loadProgram(program: Program): Promise<unknown> {
  const exported: { started?: Promise<void> } = createRequire(import.meta.url)(programPath(program));
  await exported.started;
  return exported;
}

/** Node's arguments for a program that should start quickly. `cacheDir` must be where no job can write. */
export function withCodeCache(program: Program, cacheDir: string | undefined): string[] {
  return cacheDir ? [programPath('with-code-cache'), cacheDir, programPath(program)] : [programPath(program)];
}

export interface StagedSdks {
  /** Goes on PYTHONPATH. */
  pythonPath: string;
  javascriptDir: string;
}

/**
 * Makes `tuneplane` importable in both languages below `dir`. It copies, since the installation holds the examples'
 * answers and so is never mounted.
 */
export function stageSdks(dir: string): StagedSdks {
  const pythonPath = join(dir, '.tuneplane');
  const javascriptDir = join(dir, 'node_modules', 'tuneplane');
  copyFolder(join(INSTALL_ROOT, 'python', 'tuneplane'), join(pythonPath, 'tuneplane'));
  copyFolder(join(INSTALL_ROOT, 'dist', 'sdk'), javascriptDir);
  return { pythonPath, javascriptDir };
}

/** A job waits for this, and `cp` makes several more calls for each file. */
function copyFolder(source: string, target: string): void {
  mkdirSync(target, { recursive: true });
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    if (entry.name === '__pycache__') continue;
    (entry.isDirectory() ? copyFolder : copyFileSync)(join(source, entry.name), join(target, entry.name));
  }
}

function findPackageRoot(dir: string): string {
  return existsSync(join(dir, 'python', 'tuneplane')) || dir === dirname(dir) ? dir : findPackageRoot(dirname(dir));
}
