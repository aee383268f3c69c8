// Deletes the files of what has been marked as removed. Every step can be repeated, so the hourly sweep finishes
// whatever a crash, a backup or a full disk has left.

import { existsSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { datasetDir, volumeDir } from '../../contract/run-layout.ts';
import { removeTree } from '../../files/trees.ts';
import { isBackingUp } from '../archives/backups-under-way.ts';
import { removeColumns } from '../archives/columns.ts';
import { archivePath } from '../archives/paths.ts';
import { hasCurrentPrints, printsKey } from '../archives/prints.ts';
import { securePrints } from '../archives/rescan.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { ArtifactRow, Db, VolumeRow } from '../db/tables.ts';
import type { Archives } from '../registry/artifacts.ts';
import { namesOf } from '../registry/removed.ts';
import { keepTaskIds } from '../registry/task-ids.ts';
import type { Services } from '../services/services.ts';
import { evictCaches, markEarlierRequirements } from './caches.ts';
import { tryEach } from './try-each.ts';

export async function clearRemoved(services: Services): Promise<void> {
  const { db } = services;
  const volumes = await db.selectFrom('volumes').selectAll().execute();
  const versions = await db
    .selectFrom('artifacts')
    .selectAll()
    .where('removed_at', 'is not', null)
    .where('cleared_at', 'is', null)
    .execute();
  await tryEach([
    ...volumes.map((row) => () => clearVolume(services, row)),
    ...versions.map((row) => () => makeRoom(services, row)),
    ...versions.map((row) => () => clearVersion(services, row)),
    () => evictCaches(services),
  ]);
}

/** It does without the volume's lock, which is a new folder, and so could not be taken on a full disk. */
async function clearVolume({ db, storageRoot }: Services, volume: VolumeRow): Promise<void> {
  const dir = volumeDir(storageRoot, volume);
  const aside = join(dirname(dir), `.${basename(dir)}.removed`);
  if (existsSync(aside)) await removeTree(aside);
  const { folder, removed_at, cleared_at } = volume;
  if (!removed_at || cleared_at) return;
  await exclusively(db, 'registry', async (tx) => {
    // The name may have been pushed to again.
    const rows = await tx.selectFrom('volumes').selectAll().where('folder', '=', folder).execute();
    if (rows.every((row) => row.removed_at && !row.cleared_at) && existsSync(dir)) await rename(dir, aside);
  });
  await removeTree(aside);
  await db
    .updateTable('volumes')
    .set({ cleared_at: now() })
    .where((row) => row.and({ folder, removed_at }))
    .execute();
}

/** Deletes what nothing has to be taken from. On a full disk, that is the room for what outlives the rest. */
async function makeRoom(services: Services, row: ArtifactRow): Promise<void> {
  if (row.kind === 'dataset') await removeUnpacked(services, row);
  const archives: Archives = JSON.parse(row.archives);
  const lacksPrints = isFingerprinted(row) && !hasCurrentPrints(services.home, printsKey(row.digest, 'files'));
  const spare = Object.values(archives).filter((archive) => archive !== archives.train);
  if (!lacksPrints) await deleteArchives(services, row, spare);
}

async function clearVersion(services: Services, row: ArtifactRow): Promise<void> {
  const { kind, owner, name, version, digest } = row;
  if (kind === 'dataset') await removeUnpacked(services, row);
  if (kind === 'environment') await markEarlierRequirements(services, row);
  const archives: Archives = JSON.parse(row.archives);
  await keepWhatOutlives(services, row, archives);
  await deleteArchives(services, row, Object.values(archives), async (tx) => {
    if (kind === 'dataset' && !(await isKept(tx, digest))) await removeColumns(services.home, digest);
    await tx
      .updateTable('artifacts')
      .set({ cleared_at: now() })
      .where((one) => one.and({ kind, owner, name, version }))
      .execute();
  });
}

async function removeUnpacked({ db, storageRoot }: Services, dataset: ArtifactRow): Promise<void> {
  for (const named of await namesOf(db, dataset)) await removeTree(datasetDir(storageRoot, { ...dataset, ...named }));
}

/** While a backup runs, it does nothing, and does not call `finish`. */
async function deleteArchives(
  { db, home }: Services,
  row: ArtifactRow,
  archives: string[],
  finish?: (tx: Db) => Promise<void>,
): Promise<void> {
  // A large file takes long to free, and that happens when it is closed, after the lock is given up.
  const unlinked: FileHandle[] = [];
  // A push stores its archives under this lock too, so the same bytes are either named by a row here or stored later.
  await exclusively(db, 'registry', async (tx) => {
    if (await isBackingUp(home.shared)) return;
    for (const archive of archives) {
      const path = archivePath(home, archive);
      if (!existsSync(path) || (await isNeeded(tx, row, archive))) continue;
      unlinked.push(await open(path));
      await rm(path);
    }
    await finish?.(tx);
  }).finally(() => Promise.all(unlinked.map((file) => file.close())));
}

const isFingerprinted = ({ kind }: ArtifactRow) => kind === 'dataset' || kind === 'plugin';

async function keepWhatOutlives({ home }: Services, row: ArtifactRow, { source, train }: Archives) {
  const { digest } = row;
  if (isFingerprinted(row)) await securePrints(home, printsKey(digest, 'files'), archivePath(home, source));
  if (!train) return;
  await securePrints(home, printsKey(digest, 'train'), archivePath(home, train));
  // The ids in a damaged archive are lost either way, but a failure of the disk may pass.
  await keepTaskIds(home, train).catch((error) => (error.syscall ? Promise.reject(error) : undefined));
}

/** Another removed version that is not cleared yet may still have to take its prints from the archive. */
async function isNeeded(tx: Db, { kind, owner, name, version }: ArtifactRow, archive: string): Promise<boolean> {
  const other = await tx
    .selectFrom('artifacts')
    .select('version')
    .where('cleared_at', 'is', null)
    .where('archives', 'like', `%${archive}%`)
    .where((row) => row.not(row.and({ kind, owner, name, version })))
    .executeTakeFirst();
  return other !== undefined;
}

async function isKept(tx: Db, digest: string): Promise<boolean> {
  const kept = tx.selectFrom('artifacts').select('version').where('removed_at', 'is', null);
  return (await kept.where('digest', '=', digest).executeTakeFirst()) !== undefined;
}
