import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';

/** Takes turns with every process that shares the file system. A holder that stalls for ten seconds loses its turn. */
export async function withLock<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  await mkdir(dirname(path), { recursive: true });
  // Loaded late, as it is slow to, and most jobs take no lock.
  const { default: lockfile } = await import('proper-lockfile');
  const unlock = await lockfile.lock(path, {
    realpath: false,
    retries: { forever: true, minTimeout: 50, maxTimeout: 500 },
    onCompromised: () => {},
  });
  try {
    return await work();
  } finally {
    await unlock().catch(() => {});
  }
}
