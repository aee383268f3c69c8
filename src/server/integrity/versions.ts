// A share covers every version of an environment, so what one holds out is not held out if another trains on it.

import { formatReference } from '../../contract/reference.ts';
import { archivePath } from '../archives/paths.ts';
import { printsKey, tasksInIfKnown } from '../archives/prints.ts';
import { rescanIfOld } from '../archives/rescan.ts';
import { placeInSplit } from '../archives/splits.ts';
import type { ArtifactRow } from '../db/tables.ts';
import { detailsOf, everyVersionOf, pin } from '../registry/artifacts.ts';
import { currentName } from '../registry/former-names.ts';
import type { Services } from '../services/services.ts';

const LISTED = 5;

/** Versions whose split has the same tasks, and in training the same served files. The first is the oldest, and is searched for all of them. */
type Alike = [ArtifactRow, ...ArtifactRow[]];

/** Warnings for the owner. If a `version` is given, they are only those in which it has a part. */
export async function leaksBetweenVersions(
  { db, home }: Services,
  { owner, name, version }: { owner: string; name: string; version?: string },
): Promise<string[]> {
  const environment = await currentName(db, { kind: 'environment' as const, owner, name });
  // The name's shares also open the past runs of a removed version, unless it has kept shares of its own.
  const versions = (await everyVersionOf(db, environment)).filter(({ former_shares }) => !former_shares);
  const kept = versions.filter(({ removed_at }) => !removed_at);
  const warnings: string[] = [];
  for (const holders of bySplit(kept, 'eval')) {
    for (const group of bySplit(versions, 'train')) {
      // Its own push has compared the two splits of one version.
      const trainers = group.filter((one) => !holders.includes(one));
      const isConcerned = !version || [...trainers, ...holders].some((one) => one.version === version);
      if (trainers.length === 0 || !isConcerned) continue;
      const train = printsKey(group[0].digest, 'train');
      await rescanIfOld(home, train, archivePath(home, pin(group[0], 'train').archive_digest));
      const found = await tasksInIfKnown(home, train, printsKey(holders[0].digest, 'eval'));
      if (!found?.[0]) continue;
      const where = trainers.every(({ removed_at }) => removed_at)
        ? ' in the episodes of any run of it that they may see, though it is removed'
        : '';
      warnings.push(
        `the train split of ${named(trainers)} has ${found.length} of the eval tasks of ${named(holders)}, such as ` +
          `eval task ${found[0].taskIndex} in ${placeInSplit(found[0])}. Sharing covers every version, so a user who may ` +
          `only train can read them${where}. To keep them held out, push the tasks under another name, and share only that.`,
      );
    }
  }
  const unlisted = warnings.length - LISTED;
  return unlisted > 0
    ? [...warnings.slice(0, LISTED), `${unlisted} more such pairs of versions are not listed.`]
    : warnings;
}

export function bySplit(versions: ArtifactRow[], split: 'train' | 'eval'): Alike[] {
  const groups = new Map<string, Alike>();
  for (const row of versions.toSorted((a, b) => a.created_at.localeCompare(b.created_at))) {
    const digest = detailsOf(row).tasks_digests?.[split];
    if (!digest) continue;
    const key = split === 'train' ? `${digest} ${pin(row, 'train').archive_digest}` : digest;
    groups.set(key, [...(groups.get(key) ?? []), row] as ArtifactRow[] as Alike);
  }
  return [...groups.values()];
}

function named(rows: ArtifactRow[]): string {
  return rows.map((row, index) => (index === 0 ? formatReference(row) : row.version)).join(', ');
}
