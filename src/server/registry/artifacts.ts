// Environments, datasets and plugins are one thing here: immutable versions of `owner/name`.

import semver from 'semver';
import type { Artifact, ArtifactKind } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Pinned } from '../../contract/job-spec.ts';
import { isJsonObject } from '../../contract/json.ts';
import type { Split } from '../../contract/operation.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import type { TaskImages } from '../../contract/workspace.ts';
import { ownersFor } from '../accounts/groups.ts';
import { EVERYONE } from '../accounts/users.ts';
import type { ArtifactRow, Db } from '../db/tables.ts';
import { currentName } from './former-names.ts';
import { type Grant, type Version, wasRemoved } from './removed.ts';
import { visibleTo } from './shares.ts';

export type Archives = { source: string } & Partial<Record<Split, string>>;
export type Details = Pick<Artifact, 'files' | 'bytes' | 'manifest' | 'splits' | 'warnings' | 'from_run'> & {
  tasks_digests?: Partial<Record<Split, string>>;
  images?: Partial<Record<Split, TaskImages>>;
};

const LIST_COMMAND = {
  environment: 'tp env ls',
  dataset: 'tp dataset ls',
  plugin: 'tp plugin ls',
  rubric: 'tp rubric ls',
};

export async function listArtifacts(db: Db, user: string, kind: ArtifactKind): Promise<ArtifactRow[]> {
  const rows = await visible(db, user, kind).execute();
  return rows.sort((a, b) => a.owner.localeCompare(b.owner) || a.name.localeCompare(b.name) || newestFirst(a, b));
}

type Named = Pick<ArtifactRow, 'kind' | 'owner' | 'name'>;

/** The versions of one name that the user may see, the newest first. */
export async function versionsOf(db: Db, user: string, wanted: Named): Promise<ArtifactRow[]> {
  const { kind, owner, name } = await currentName(db, wanted);
  return (await visible(db, user, kind).where('owner', '=', owner).where('name', '=', name).execute()).sort(
    newestFirst,
  );
}

/** Every version that the name has had, whoever may see it, the newest first. */
export async function everyVersionOf(db: Db, wanted: Named): Promise<ArtifactRow[]> {
  const { kind, owner, name } = await currentName(db, wanted);
  const rows = await db
    .selectFrom('artifacts')
    .selectAll()
    .where((row) => row.and({ kind, owner, name }))
    .execute();
  return rows.sort(newestFirst);
}

/** Whether the user may use the version, or could if it had not been removed. That is what its past runs ask for. */
export async function maySeeVersion(db: Db, user: string, pinned: Version): Promise<boolean> {
  const known = [...(await versionsOf(db, user, pinned)), ...(await removedVersionsOf(db, user, pinned))];
  return known.some(({ version }) => version === pinned.version);
}

/** As `resolveArtifact`, for what is only looked back on. */
export async function resolveEvenIfRemoved(
  db: Db,
  user: string,
  kind: ArtifactKind,
  ref: string,
): Promise<ArtifactRow> {
  const { owner = user, name, version } = parseReference(ref);
  const wanted = { kind, owner, name };
  const known = [...(await versionsOf(db, user, wanted)), ...(await removedVersionsOf(db, user, wanted))];
  return picked(known, version) ?? resolveArtifact(db, user, kind, ref);
}

/** For what a run names only as it goes. A removal cannot know that the run needs it, so the run keeps it. */
export async function resolveForRun(
  db: Db,
  user: string,
  kind: ArtifactKind,
  ref: string,
  run: { created_at: string },
): Promise<ArtifactRow> {
  const row = await resolveEvenIfRemoved(db, user, kind, ref);
  return row.removed_at && row.removed_at < run.created_at ? resolveArtifact(db, user, kind, ref) : row;
}

/** What the user may not see gets the same answer as what does not exist. */
export async function resolveArtifact(db: Db, user: string, kind: ArtifactKind, ref: string): Promise<ArtifactRow> {
  const { owner = user, name, version } = parseReference(ref);
  const versions = await versionsOf(db, user, { kind, owner, name });
  const found = picked(versions, version);
  if (found) return found;
  const removed = picked(await removedVersionsOf(db, user, { kind, owner, name }), version);
  if (removed) {
    const left = versions.map((row) => row.version).join(', ');
    const advice = left ? `Its other versions are ${left}.` : `"${LIST_COMMAND[kind]}" lists those that you may use.`;
    throw wasRemoved(kind, removed, advice);
  }
  const namesakes = await visible(db, user, kind).where('name', '=', name).execute();
  const advice =
    versions.length > 0
      ? `Its versions are ${versions.map((row) => row.version).join(', ')}.`
      : namesakes[0]
        ? `Did you mean ${namesakes[0].owner}/${name}?`
        : `"${LIST_COMMAND[kind]}" lists those that you may use; an owner can share others with you.`;
  throw new TrainplaneError(
    'not_found',
    `There is no ${kind} ${formatReference({ owner, name, version })} that you may use. ${advice}`,
  );
}

/** What the run's job published with `--output-dataset`. Datasets that were made of its episodes are not that. */
export async function outputDatasetOf(db: Db, runId: string): Promise<ArtifactRow | undefined> {
  const rows = await db.selectFrom('artifacts').selectAll().where('produced_by', '=', runId).execute();
  return rows.find((row) => !detailsOf(row).from_run);
}

export function pin({ owner, name, version, digest, archives }: ArtifactRow, part: keyof Archives): Pinned {
  const archive = (JSON.parse(archives) as Archives)[part];
  if (!archive) throw new Error(`${formatReference({ owner, name, version })} has no ${part} archive`);
  return { owner, name, version, digest, archive_digest: archive };
}

const MASKED = '***';

export const detailsOf = ({ details }: Pick<ArtifactRow, 'details'>): Details => JSON.parse(details);

export function artifactView({ details, ...stored }: ArtifactRow): Artifact {
  const { kind, owner, name, version, digest, produced_by, created_at } = stored;
  const row = { kind, owner, name, version, digest, produced_by, created_at };
  // An image's name may be that of a held-out task.
  const { images: _images, ...shown } = detailsOf({ details });
  return { ref: formatReference(row), ...row, ...shown };
}

/**
 * What leads to the held-out split is the owner's: a push's warnings, a remote eval URL, and what a source makes it from.
 * `owners` are the names that the reader acts under.
 */
export function artifactViewFor(owners: string[], row: ArtifactRow): Artifact {
  const view = artifactView(row);
  if (owners.includes(row.owner)) return view;
  const { url, source, exported } = view.manifest ?? {};
  if (isJsonObject(url) && url.eval) url.eval = MASKED;
  if (isJsonObject(source) && isJsonObject(source.eval)) source.eval = MASKED;
  if (isJsonObject(source) && 'seed' in source) source.seed = MASKED;
  if (isJsonObject(exported)) exported.warnings = [];
  return { ...view, warnings: [] };
}

function picked(newestFirst: ArtifactRow[], version: string | undefined): ArtifactRow | undefined {
  return version ? newestFirst.find((row) => row.version === version) : newestFirst[0];
}

async function removedVersionsOf(db: Db, user: string, wanted: Named): Promise<ArtifactRow[]> {
  const removed = (await everyVersionOf(db, wanted)).filter(({ removed_at }) => removed_at);
  if (!removed[0]) return [];
  const { kind, owner, name } = removed[0];
  const names = [...(await ownersFor(db, user)), EVERYONE];
  const isSharedNow = await sharedOrOwned(db, user, kind)
    .where((row) => row.and({ owner, name }))
    .executeTakeFirst();
  return removed.filter(({ former_shares }) =>
    former_shares
      ? names.includes(owner) || (JSON.parse(former_shares) as Grant[]).some(({ grantee }) => names.includes(grantee))
      : isSharedNow,
  );
}

function visible(db: Db, user: string, kind: ArtifactKind) {
  return sharedOrOwned(db, user, kind).where('removed_at', 'is', null);
}

function sharedOrOwned(db: Db, user: string, kind: ArtifactKind) {
  return db
    .selectFrom('artifacts')
    .selectAll()
    .where('kind', '=', kind)
    .where(visibleTo(user, kind, 'artifacts'));
}

/** By version number, with `v2` read as 2.0.0. */
function newestFirst(a: ArtifactRow, b: ArtifactRow): number {
  const [first, second] = [a, b].map(
    ({ version }) => semver.parse(version) ?? semver.coerce(version, { loose: true }) ?? '0.0.0',
  );
  return semver.rcompare(first ?? '', second ?? '') || b.version.localeCompare(a.version, 'en', { numeric: true });
}
