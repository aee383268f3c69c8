import { existsSync, readFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The folder that this copy of Trainplane is installed in. */
export const INSTALL_ROOT = findPackageRoot(dirname(fileURLToPath(import.meta.url)));

export const CORE_VERSION: string = JSON.parse(readFileSync(join(INSTALL_ROOT, 'package.json'), 'utf8')).version;

export function programPath(
  program: 'cli' | 'server' | 'backup' | 'runner' | 'node-agent' | 'episode-server' | 'kubernetes',
): string {
  return join(INSTALL_ROOT, 'dist', `${program}.js`);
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
export async function stageSdks(dir: string): Promise<StagedSdks> {
  const pythonPath = join(dir, '.tuneplane');
  const javascriptDir = join(dir, 'node_modules', 'tuneplane');
  const options = { recursive: true, filter: (path: string) => basename(path) !== '__pycache__' };
  await Promise.all([
    cp(join(INSTALL_ROOT, 'python', 'tuneplane'), join(pythonPath, 'tuneplane'), options),
    cp(join(INSTALL_ROOT, 'dist', 'sdk'), javascriptDir, options),
  ]);
  return { pythonPath, javascriptDir };
}

function findPackageRoot(dir: string): string {
  return existsSync(join(dir, 'package.json')) || dir === dirname(dir) ? dir : findPackageRoot(dirname(dir));
}
