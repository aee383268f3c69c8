import type { RemovableKind } from '../../contract/api/storage.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { actsFor } from '../accounts/groups.ts';
import type { ArtifactRow, Db, UserRow, VolumeRow } from '../db/tables.ts';
import { everyVersionOf, resolveArtifact } from '../registry/artifacts.ts';
import { currentName } from '../registry/former-names.ts';
import { namesOf } from '../registry/removed.ts';
import { resolveVolume } from '../registry/volumes.ts';

/** What a removal would take: some versions of a name, or a volume. */
export interface Target {
  kind: RemovableKind;
  owner: string;
  name: string;
  ref: string;
  /** Every name that it has had. */
  names: { owner: string; name: string }[];
  doomed: ArtifactRow[];
  left: ArtifactRow[];
  volume?: VolumeRow;
}

/** Its owner may remove it, as may the members of a group that owns it, and administrators. */
export async function findTarget(db: Db, user: UserRow, kind: RemovableKind, ref: string): Promise<Target> {
  const { owner: named = user.name, name: called, version } = parseReference(ref);
  const { owner, name } = await currentName(db, { kind, owner: named, name: called });
  const target = { kind, owner, name, ref: formatReference({ owner, name, version }) };
  const asked = formatReference({ owner: named, name: called, version });
  const mayRemove = user.role === 'admin' || (await actsFor(db, user.name, owner));
  // An administrator finds it as its owner would, and learns no more of it than its name, its size and its use.
  const finder = user.role === 'admin' && (await hasHad(db, target)) ? owner : user.name;
  const volume = kind === 'volume' ? await resolveVolume(db, finder, asked) : undefined;
  if (kind !== 'volume') await resolveArtifact(db, finder, kind, asked);
  if (!mayRemove)
    throw new TrainplaneError('forbidden', `The ${kind} ${target.ref} is ${owner}'s. Ask them, or an administrator.`);

  const versions = kind === 'volume' ? [] : await everyVersionOf(db, { kind, owner, name });
  const kept = versions.filter(({ removed_at }) => !removed_at);
  const doomed = kept.filter((row) => !version || row.version === version);
  const left = kept.filter((row) => !doomed.includes(row));
  return { ...target, names: await namesOf(db, target), doomed, left, volume };
}

/** Otherwise the advice for a wrong name would tell an administrator what others have shared with that owner. */
async function hasHad(db: Db, { kind, owner, name }: Pick<Target, 'kind' | 'owner' | 'name'>): Promise<boolean> {
  return kind === 'volume' || (await everyVersionOf(db, { kind, owner, name })).length > 0;
}
