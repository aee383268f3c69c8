import { mkdir, rename } from 'node:fs/promises';
import type { ArtifactKind, FromRun, Pushed } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { requireUsableDatasetName } from '../../contract/job-environment.ts';
import { formatReference } from '../../contract/reference.ts';
import { totalBytes } from '../../files/list-files.ts';
import { audit } from '../accounts/audit.ts';
import { archivePath } from '../archives/paths.ts';
import { type Incoming, withUpload } from '../archives/upload.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { ArtifactRow, Db } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { artifactView, type Details, everyVersionOf, outputDatasetOf } from './artifacts.ts';
import { requireNameNotTransferred } from './former-names.ts';
import { KINDS } from './kinds.ts';
import { retireShares } from './removed.ts';
import { roomCheckFor } from './storage-quota.ts';

export interface Publication {
  kind: ArtifactKind;
  owner: string;
  /** Who pushes it, if a group is to own it. */
  member?: string;
  name?: string;
  /** A run's dataset may have none, and then takes the next free `vN`. */
  version?: string;
  producedBy?: string;
  /** Set if it holds that run's episodes, and is not what its job wrote. */
  fromRun?: FromRun;
}

/** Archives are stored before the row that names them, so a version exists whole or not at all. */
export function publish(services: Services, publication: Publication, incoming: Incoming): Promise<Pushed> {
  const { db, home } = services;
  const { kind, owner, producedBy = null, fromRun } = publication;
  const { maxBytes, read } = KINDS[kind];
  if (kind === 'dataset' && publication.name) requireUsableDatasetName(publication.name);
  return withUpload(incoming, { parent: home.incoming, maxBytes }, async (upload) => {
    // A job's output is taken whatever the quota, since the work would be lost otherwise.
    const check = producedBy && !fromRun ? undefined : await roomCheckFor(services, owner);
    const requireRoom = async (handle: Db) => {
      if (!(await hasSameFiles(handle, publication, upload.digest))) await check?.(handle, totalBytes(upload.files));
    };
    // Reading an upload stores its fingerprints, which a refused push must not leave behind.
    await requireRoom(db);
    const {
      name = publication.name,
      version = publication.version,
      bundles,
      ...reading
    } = await read(upload, home, (naming) =>
      requireFreeVersion(
        db,
        { ...publication, name: naming.name ?? publication.name, version: naming.version ?? publication.version },
        upload.digest,
      ),
    );
    if (!name || !(version || producedBy))
      throw new TrainplaneError('invalid_input', `A ${kind} needs a name and a version.`);
    const staged = Object.entries({ source: upload.archive, ...bundles });
    const details: Details = {
      ...reading,
      files: upload.files.length,
      bytes: totalBytes(upload.files),
      from_run: fromRun,
    };

    return exclusively(db, 'registry', async (tx) => {
      await requireNameNotTransferred(tx, { kind, owner, name });
      const versions = await everyVersionOf(tx, { kind, owner, name });
      const row: ArtifactRow = {
        kind,
        owner,
        name,
        version: version ?? nextVersion(versions),
        digest: upload.digest,
        archives: JSON.stringify(Object.fromEntries(staged.map(([part, { digest }]) => [part, digest]))),
        details: JSON.stringify(details),
        produced_by: producedBy,
        created_at: now(),
        removed_at: null,
        cleared_at: null,
        former_shares: null,
        checks: null,
      };
      // A runner that lost the answer sends its output again, and must not be given a second version.
      const sentBefore = producedBy && !fromRun ? await outputDatasetOf(tx, producedBy) : undefined;
      const existing = sentBefore ?? versions.find((one) => one.version === row.version);
      if (sentBefore?.removed_at) return { ...artifactView(sentBefore), created: false };
      if (existing?.removed_at) throw versionExists(existing);
      if (existing && existing.digest !== row.digest) throw versionExists(existing);
      if (existing && fromRun) requireSameProducer(existing, producedBy);
      if (!existing) await requireRoom(tx);

      await mkdir(home.archives, { recursive: true });
      // Storing them again for a version that exists is what mends a damaged copy.
      for (const [, { path, digest }] of staged) {
        if ((existing ?? row).archives.includes(digest)) await rename(path, archivePath(home, digest));
      }
      if (existing) return { ...artifactView(existing), created: false };
      const isRenewed = versions.length > 0 && versions.every(({ removed_at }) => removed_at);
      const warnings = isRenewed ? await retireShares(tx, row) : [];
      await insert(tx, row, publication.member ?? owner);
      return { ...artifactView(row), warnings: [...details.warnings, ...warnings], created: true };
    });
  });
}

/** An early answer, without the lock. A job's output is left to the lock, since it may be one that was sent before. */
async function requireFreeVersion(db: Db, publication: Publication, digest: string): Promise<void> {
  const { kind, owner, name, version, producedBy, fromRun } = publication;
  if (!name || (producedBy && !fromRun)) return;
  await requireNameNotTransferred(db, { kind, owner, name });
  const existing = (await everyVersionOf(db, { kind, owner, name })).find((row) => row.version === version);
  if (existing && (existing.removed_at || existing.digest !== digest)) throw versionExists(existing);
}

export function versionExists(existing: ArtifactRow): TrainplaneError {
  if (existing.removed_at)
    return new TrainplaneError(
      'version_exists',
      `The ${existing.kind} ${formatReference(existing)} was removed, and a version's name is never used again. Use a new version.`,
    );
  return new TrainplaneError(
    'version_exists',
    `The ${existing.kind} ${formatReference(existing)} exists with other content, and a version never changes. Use a new version.`,
  );
}

/** A version's lineage never changes either, even where another run gave the same bytes. */
export function requireSameProducer(existing: ArtifactRow, runId: string | null): void {
  if (existing.removed_at) throw versionExists(existing);
  if (existing.produced_by === runId) return;
  throw new TrainplaneError(
    'version_exists',
    `The dataset ${formatReference(existing)} exists and was not made from ${runId}. A version never changes, so use a new one.`,
  );
}

async function hasSameFiles(db: Db, { kind, owner }: Publication, digest: string): Promise<boolean> {
  const same = await db
    .selectFrom('artifacts')
    .select('version')
    .where((row) => row.and({ kind, owner, digest }))
    .where('removed_at', 'is', null)
    .executeTakeFirst();
  return same !== undefined;
}

async function insert(tx: Db, row: ArtifactRow, actor: string): Promise<void> {
  await tx.insertInto('artifacts').values(row).execute();
  const detail = `${row.kind} ${row.digest}${row.produced_by ? ` by run ${row.produced_by}` : ''}`;
  await audit(tx, actor, { action: 'push', subject: formatReference(row), detail });
}

function nextVersion(versions: ArtifactRow[]): string {
  return `v${Math.max(0, ...versions.map(({ version }) => Number(/^v?(\d+)/.exec(version)?.[1]))) + 1}`;
}
