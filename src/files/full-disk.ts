import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf } from '../contract/errors.ts';

/** As the system, SQLite and PostgreSQL say it. */
const CODES = ['ENOSPC', 'EDQUOT', 'SQLITE_FULL', '53100'];
const RETRY_PAUSE_MS = 500;
const ROOM_BYTES = 16 * 1024 * 1024;

export function isDiskFull(error: unknown): boolean {
  return CODES.includes(errnoOf(error) ?? '');
}

/** False if the disk had no room for it. */
export function unlessDiskIsFull(write: () => void): boolean {
  try {
    write();
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}

export async function onceDiskHasRoom(write: () => Promise<void>): Promise<void> {
  for (;;) {
    try {
      return await write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      await sleep(RETRY_PAUSE_MS);
    }
  }
}

/** True too where the file system does not say. */
export async function hasRoom(dir: string): Promise<boolean> {
  const disk = await statfs(dir).catch(() => undefined);
  return !disk?.blocks || disk.bavail * disk.bsize >= ROOM_BYTES;
}
