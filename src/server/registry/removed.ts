// A removed version keeps its row, for lineage, for past runs' access, and so that its name is never used again.
import type { ShareChange, ShareKind } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { formatReference, type Reference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { type VolumePlace, volumeFolder } from '../../contract/run-layout.ts';
import type { ArtifactRow, Db, Tables } from '../db/tables.ts';
import { currentName } from './former-names.ts';

export type Version = Pick<ArtifactRow, 'kind' | 'owner' | 'name' | 'version'>;
export type Grant = Pick<Tables['shares'], 'grantee' | 'may_evaluate'>;
type Named = { kind: ShareKind; owner: string; name: string };

/** Unlike access that was lost, what this names never comes back. */
export class GoneError extends TrainplaneError {
  constructor(message: string) {
    super('not_found', message);
  }
}

export function wasRemoved(kind: string, row: Reference & { removed_at: string | null }, advice: string) {
  return new GoneError(`The ${kind} ${formatReference(row)} was removed on ${row.removed_at?.slice(0, 10)}. ${advice}`);
}

/** Every version that a spec pins, under the name that it had at admission. */
export function versionsIn(spec: JobSpec): Version[] {
  const as = (kind: Version['kind'], pinned: Omit<Version, 'kind'>[]) =>
    pinned.map(({ owner, name, version }) => ({ kind, owner, name, version }));
  const served = servedEnvironments(spec);
  const harnesses = served.flatMap(({ harness }) => (harness && 'plugin' in harness ? harness.plugin : []));
  const rubrics = served.flatMap(({ rubric }) => rubric ?? []);
  return [
    ...as('environment', spec.environments),
    ...as('dataset', spec.datasets),
    ...as('plugin', [...spec.plugins, ...harnesses]),
    ...as('rubric', rubrics),
  ];
}

/** The row of a version that a spec names, whoever may see it, and even if it was removed. */
export async function rowOfVersion(db: Db, pinned: Version): Promise<ArtifactRow | undefined> {
  const { kind, owner, name, version } = await currentName(db, pinned);
  return db
    .selectFrom('artifacts')
    .selectAll()
    .where((row) => row.and({ kind, owner, name, version }))
    .executeTakeFirst();
}

/** The rows of a name, removed ones included: a volume's one, or one for each version. */
export function rowsNamed(
  db: Db,
  { kind, owner, name, version }: Named & { kind: Exclude<ShareKind, 'run'>; version?: string },
): Promise<{ removed_at: string | null }[]> {
  const rows =
    kind === 'volume'
      ? db
          .selectFrom('volumes')
          .select('removed_at')
          .where((row) => row.and({ owner, name }))
      : db
          .selectFrom('artifacts')
          .select('removed_at')
          .where((row) => row.and({ kind, owner, name, ...(version && { version }) }));
  return rows.execute();
}

/** For admission, and again for the start, since something may be removed just as a run that needs it is admitted. */
export async function requireNothingRemoved(db: Db, spec: JobSpec): Promise<void> {
  for (const pinned of versionsIn(spec)) {
    const { removed_at = null } = (await rowOfVersion(db, pinned)) ?? {};
    if (removed_at) throw wasRemoved(pinned.kind, { ...pinned, removed_at }, 'Submit the job anew without it.');
  }
  const [earlier] = spec.lineage.resumed_from;
  for (const volume of spec.volumes) await requireSameVolume(db, volume, earlier ?? spec.run_id);
  if (!earlier) return;
  const run = await db.selectFrom('runs').select('deleted_at').where('id', '=', earlier).executeTakeFirst();
  if (run?.deleted_at) throw new GoneError(`${earlier}, which this run continues, was deleted. Submit the job anew.`);
}

/** A volume's name may be used again, for files that have nothing to do with the run. */
async function requireSameVolume(db: Db, volume: VolumePlace, runId: string): Promise<void> {
  const row = await db.selectFrom('volumes').selectAll().where('folder', '=', volumeFolder(volume)).executeTakeFirst();
  const run = await db.selectFrom('runs').select('created_at').where('id', '=', runId).executeTakeFirst();
  if (row?.removed_at)
    throw wasRemoved('volume', { ...volume, removed_at: row.removed_at }, 'Submit the job anew without it.');
  if (run && row?.renewed_at && run.created_at < row.renewed_at)
    throw new GoneError(
      `The volume ${formatReference(volume)} was removed after ${runId} was submitted, and its name now stands for other files. Submit the job anew.`,
    );
}

/** Every name that a spec may know the thing by, the present one first. */
export async function namesOf(db: Db, { kind, owner, name }: Named): Promise<{ owner: string; name: string }[]> {
  const former = await db
    .selectFrom('former_names')
    .select(['owner', 'name'])
    .where((row) => row.and({ kind, name, new_owner: owner }))
    .execute();
  return [{ owner, name }, ...former];
}

/**
 * For a name that is pushed to again after all of it was removed: it starts out private. The removed versions keep a
 * copy of the shares, which goes on deciding who may read their past runs. Gives warnings for the push.
 */
export async function retireShares(tx: Db, { kind, owner, name }: Named): Promise<string[]> {
  const grants = await tx
    .deleteFrom('shares')
    .where((row) => row.and({ kind, owner, name }))
    .returning(['grantee', 'may_evaluate'])
    .execute();
  if (kind !== 'volume' && kind !== 'run')
    await tx
      .updateTable('artifacts')
      .set({ former_shares: JSON.stringify(grants) })
      .where((row) => row.and({ kind, owner, name }))
      .where('former_shares', 'is', null)
      .execute();
  if (grants.length === 0) return [];
  const grantees = grants.map(({ grantee }) => grantee).sort();
  const outcome =
    kind === 'volume'
      ? 'Those shares have ended, so share it again if they need it.'
      : 'Those shares do not cover the new version, so share it again if they need it. For the past runs of the ' +
        'removed versions they still hold, until you take them back with --revoke.';
  return [`${owner}/${name} was shared with ${grantees.join(', ')} before it was removed. ${outcome}`];
}

/** What is taken back from a name is also taken from the shares that `retireShares` kept. Nothing is added to those. */
export async function narrowFormerShares(
  db: Db,
  { kind, owner, name }: Named,
  { add, remove, grant }: ShareChange,
): Promise<void> {
  if (kind === 'volume' || kind === 'run') return;
  const rows = await db
    .selectFrom('artifacts')
    .select(['version', 'former_shares'])
    .where((row) => row.and({ kind, owner, name }))
    .execute();
  for (const { version, former_shares } of rows) {
    if (!former_shares) continue;
    const grants = (JSON.parse(former_shares) as Grant[])
      .filter(({ grantee }) => !remove.includes(grantee))
      .map((one) => (grant === 'train' && add.includes(one.grantee) ? { ...one, may_evaluate: 0 } : one));
    await db
      .updateTable('artifacts')
      .set({ former_shares: JSON.stringify(grants) })
      .where((row) => row.and({ kind, owner, name, version }))
      .execute();
  }
}

/** What `retireShares` kept for this version. Undefined while the name's own shares cover it. */
export async function formerSharesOf(db: Db, thing: Named & { version?: string }): Promise<Grant[] | undefined> {
  const { kind, owner, name, version } = thing;
  if (!version || kind === 'run') return undefined;
  if (kind === 'volume') {
    // What a name held before it was removed and made anew is its owner's alone.
    const volume = db
      .selectFrom('volumes')
      .select('name')
      .where((row) => row.and({ owner, name }));
    return (await volume.where('renewed_at', '>', version).executeTakeFirst()) ? [] : undefined;
  }
  const row = await rowOfVersion(db, { kind, owner, name, version });
  return row?.former_shares ? JSON.parse(row.former_shares) : undefined;
}
