import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { UV_REQUIREMENT } from '../../../src/environments/sources/uv.ts';

const run = promisify(execFile);
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'trainplane-tests');

export interface EnvironmentOptions {
  /** Such as `3.13`. If the machine's python3 is another, conda-forge's is fetched with micromamba. */
  python?: string;
  /** Installed last, and without what they depend on. */
  withoutDependencies?: string[];
}

/**
 * A virtual environment with these packages from PyPI, kept between runs. It gives the variables that activate it.
 * Options come first, as in `virtualEnvironment({ python: '3.13' }, 'nemo-gym')`.
 */
export async function virtualEnvironment(
  first: EnvironmentOptions | string = {},
  ...rest: string[]
): Promise<NodeJS.ProcessEnv & { VIRTUAL_ENV: string }> {
  const { python, withoutDependencies: bare = [] } = typeof first === 'string' ? {} : first;
  const requirements = typeof first === 'string' ? [first, ...rest] : rest;
  const uv = await installedUv();
  const name = [...(python ? [`python${python}`] : []), ...requirements, ...bare.map((one) => `bare-${one}`)];
  const dir = await cached(folderName(name) || 'empty', async (fresh) => {
    await run(await interpreter(python), ['-m', 'venv', '--clear', '--without-pip', fresh]);
    const install = ['pip', 'install', '--quiet', '--system-certs', '--compile-bytecode', '--python', fresh];
    if (requirements.length > 0) await run(uv, [...install, ...requirements]);
    if (bare.length > 0) await run(uv, [...install, '--no-deps', ...bare]);
  });
  return { PATH: `${join(dir, 'bin')}:${process.env.PATH}`, VIRTUAL_ENV: dir };
}

/** The path of the pinned uv. */
export async function installedUv(): Promise<string> {
  const dir = await cached(folderName(['installer', UV_REQUIREMENT]), async (fresh) => {
    await run('python3', ['-m', 'venv', '--clear', fresh]);
    await run(join(fresh, 'bin', 'pip'), ['install', '--quiet', UV_REQUIREMENT]);
  });
  return join(dir, 'bin', 'uv');
}

async function interpreter(version?: string): Promise<string> {
  if (!version || (await run('python3', ['--version'])).stdout.startsWith(`Python ${version}.`)) return 'python3';
  const dir = await cached(`conda-python${version}`, async (fresh) => {
    rmSync(fresh, { recursive: true, force: true });
    const options = ['--yes', '--quiet', '--prefix', fresh, '--override-channels', '--channel', 'conda-forge'];
    await run('micromamba', ['create', ...options, `python=${version}`]).catch((cause) => {
      throw new Error(`This suite needs Python ${version}: make it python3, or install micromamba.`, { cause });
    });
  });
  return join(dir, 'bin', 'python');
}

/** A script's first line names its Python by this folder, and has room for only so much. */
function folderName(parts: string[]): string {
  const name = parts.join('+').replace(/[^\w.+-]+/g, '-');
  return name.length <= 120
    ? name
    : `${name.slice(0, 60)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

async function cached(name: string, make: (dir: string) => Promise<void>): Promise<string> {
  const dir = join(CACHE, name);
  const stamp = join(dir, 'complete');
  if (existsSync(stamp) && existsSync(join(dir, 'bin', 'python'))) return dir;
  await make(dir);
  writeFileSync(stamp, '');
  return dir;
}
