import { TrainplaneError } from '../../contract/errors.ts';
import { formatBytes } from '../../text/sizes.ts';
import { quotaOf } from '../accounts/quotas.ts';
import { requireOwner } from '../accounts/users.ts';
import type { Db } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { waitAtMost } from '../services/waiting.ts';
import { measureRuns } from './run-sizes.ts';
import { totalOf, usageOf } from './usage.ts';

/** After an upgrade there may be a year of runs to measure. Those that are not done by then count next time. */
export const MEASURING_WAIT_MS = 3000;

/** Refuses to add so many bytes. To keep two pushes from both taking the last room, call it under the registry's lock. */
export type RoomCheck = (db: Db, bytes: number) => Promise<void>;

export async function roomCheckFor(services: Services, owner: string): Promise<RoomCheck> {
  const standing = await quotaFor(services, owner);
  return async (db, bytes) => {
    if (!standing || bytes <= 0) return;
    const used = totalOf(await usageOf(db, owner));
    if (used + bytes > standing.limit) throw overQuota(standing, used, `this would add ${formatBytes(bytes)}`);
  };
}

/** A rule of admission. What a run will write is not known, so it needs only that some room is left. */
export async function requireRoomForRun(services: Services, user: string): Promise<void> {
  const standing = await quotaFor(services, user);
  if (!standing) return;
  const used = totalOf(await usageOf(services.db, user));
  if (used >= standing.limit) throw overQuota(standing, used, 'that leaves no room for another run');
}

interface Standing {
  owner: string;
  isGroup: boolean;
  limit: number;
}

async function quotaFor(services: Services, owner: string): Promise<Standing | undefined> {
  const row = await requireOwner(services.db, owner);
  const limit = quotaOf(row, await services.settings.lastGood()).storage;
  if (limit === null) return undefined;
  await waitAtMost(MEASURING_WAIT_MS, measureRuns(services, owner));
  return { owner, isGroup: row.kind === 'group', limit };
}

function overQuota({ owner, isGroup, limit }: Standing, used: number, consequence: string): TrainplaneError {
  const flag = isGroup ? ` --user ${owner}` : '';
  return new TrainplaneError(
    'quota_exceeded',
    `${owner} uses ${formatBytes(used)} of a storage quota of ${formatBytes(limit)}, and ${consequence}. ` +
      `"tp storage${flag}" lists what takes the space. Free some with "tp job clean${flag} --older-than 30d" or ` +
      `"tp dataset rm <ref>", or have an administrator run "tp admin set-quota ${owner} --storage <size>".`,
  );
}
