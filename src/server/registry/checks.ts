// The results of `tp env check`, kept with the version that they are about.
import type { CheckReport, SavedChecks } from '../../contract/api/checks.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference } from '../../contract/reference.ts';
import { requireActsFor } from '../accounts/groups.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { ArtifactRow, Db } from '../db/tables.ts';
import { resolveArtifact } from './artifacts.ts';

/** They replace the earlier ones. The lock keeps them from being written to a version that is being removed. */
export function saveChecks(db: Db, user: string, { ref, digest, ...results }: CheckReport): Promise<SavedChecks> {
  return exclusively(db, 'registry', async (tx) => {
    const row = await resolveArtifact(tx, user, 'environment', ref);
    const { kind, owner, name, version } = row;
    await requireActsFor(tx, user, owner);
    if (row.digest !== digest)
      throw new TrainplaneError(
        'invalid_input',
        `The files that were checked are not those of ${formatReference(row)}. Push them as a new version, and check again.`,
      );
    const saved = { checked_by: user, checked_at: now(), ...results };
    await tx
      .updateTable('artifacts')
      .set({ checks: JSON.stringify(saved) })
      .where((one) => one.and({ kind, owner, name, version }))
      .execute();
    return saved;
  });
}

/** A message may quote answers and eval tasks, so others learn only how each check ended. */
export function checksFor(owners: string[], row: ArtifactRow): SavedChecks | undefined {
  if (row.checks === null) return undefined;
  const saved: SavedChecks = JSON.parse(row.checks);
  if (owners.includes(row.owner)) return saved;
  return { ...saved, checks: saved.checks.map(({ name, status }) => ({ name, status })) };
}
