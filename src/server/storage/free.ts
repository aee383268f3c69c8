import type { Removal } from '../../contract/api/storage.ts';
import { errnoOf } from '../../contract/errors.ts';
import { parseReference } from '../../contract/reference.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import type { Db } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { waitAtMost } from '../services/waiting.ts';
import { clearRemoved } from './clear.ts';

/** What takes longer to free is freed after the reply. */
export const FREEING_WAIT_MS = 15_000;

/** Deletes the files of a removal that is on record. If some are left, it says why. */
export async function freeRemoved(
  services: Services,
  removal: Removal,
  report: (error: unknown) => void,
): Promise<string | null> {
  let reason = 'Its files are still being deleted.';
  const clearing = clearRemoved(services).then(
    () => {
      reason = 'A backup is running, so its archives stay until the hourly sweep after that.';
    },
    (error) => {
      report(error);
      // The error's text may name what another user has removed.
      const cause = isDiskFull(error) ? 'the disk is full' : (errnoOf(error) ?? 'an error');
      reason = `Its files could not all be deleted (${cause}). The server's log says more, and it tries again every hour.`;
    },
  );
  await waitAtMost(FREEING_WAIT_MS, clearing);
  return (await hasFilesLeft(services.db, removal)) ? reason : null;
}

async function hasFilesLeft(db: Db, { kind, ref, versions }: Removal): Promise<boolean> {
  const { owner, name } = parseReference(ref);
  const rows = await (kind === 'volume'
    ? db
        .selectFrom('volumes')
        .selectAll()
        .where((row) => row.and({ owner, name }))
    : db
        .selectFrom('artifacts')
        .selectAll()
        .where((row) => row.and({ kind, owner, name }))
        .where('version', 'in', versions)
  ).execute();
  return rows.some(({ removed_at, cleared_at }) => removed_at && !cleared_at);
}
