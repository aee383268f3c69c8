import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';

/** Takes turns with every process that shares the file system. A holder that stalls for ten seconds loses its turn. */
export async function withLock<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  await mkdir(dirname(path), { recursive: true });
  const unlock = await lock(path, {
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
