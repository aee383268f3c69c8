import { ACTIVE_STATES } from '../../contract/run-state.ts';
import { pruneCapsules } from '../../executors/capsule-use.ts';
import type { Services } from '../services/services.ts';

/** Covers a rolling upgrade, and clocks that disagree. */
const GRACE_MS = 86_400_000;

/** A run is given its capsule after it is created, so one that was last given out before any live run was is in none. */
export async function removeOldCapsules({ db, storageRoot }: Pick<Services, 'db' | 'storageRoot'>): Promise<void> {
  const oldest = await db
    .selectFrom('runs')
    .select('created_at')
    .where('state', 'in', ACTIVE_STATES)
    .orderBy('created_at')
    .limit(1)
    .executeTakeFirst();
  await pruneCapsules(storageRoot, (oldest ? Date.parse(oldest.created_at) : Date.now()) - GRACE_MS);
}
