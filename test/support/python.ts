import { execFile } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'trainplane-tests');

/** A virtual environment with these packages from PyPI, kept between runs. It gives the variables that activate it. */
export async function virtualEnvironment(...requirements: string[]): Promise<NodeJS.ProcessEnv> {
  const uv = await cached('uv', async (dir) => {
    await run('python3', ['-m', 'venv', '--clear', dir]);
    await run(join(dir, 'bin', 'pip'), ['install', '--quiet', 'uv']);
  });
  const dir = await cached(requirements.join('+').replace(/[^\w.+-]+/g, '-'), async (fresh) => {
    await run('python3', ['-m', 'venv', '--clear', '--without-pip', fresh]);
    const options = ['--quiet', '--native-tls', '--compile-bytecode', '--python', fresh];
    await run(join(uv, 'bin', 'uv'), ['pip', 'install', ...options, ...requirements]);
  });
  return { PATH: `${join(dir, 'bin')}:${process.env.PATH}`, VIRTUAL_ENV: dir };
}

async function cached(name: string, make: (dir: string) => Promise<void>): Promise<string> {
  const dir = join(CACHE, name);
  const stamp = join(dir, 'complete');
  if (existsSync(stamp) && existsSync(join(dir, 'bin', 'python'))) return dir;
  await make(dir);
  writeFileSync(stamp, '');
  return dir;
}
