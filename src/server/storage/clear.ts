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
import { printsKey } from '../archives/prints.ts';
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
    ...versions.map((row) => () => clearVersion(services, row)),
    ...volumes.map((row) => () => clearVolume(services, row)),
    () => evictCaches(services),
  ]);
}

/** It does without the volume's lock, which is a new folder, and so could not be taken on a full disk. */
async function clearVolume({ db, storageRoot }: Services, volume: VolumeRow): Promise<void> {
  const dir = volumeDir(storageRoot, volume);
  const aside = join(dirname(dir), `.${basename(dir)}.removed`);
  if (existsSync(aside)) await removeTree(aside);
  if (!volume.removed_at || !existsSync(dir)) return;
  await exclusively(db, 'registry', async (tx) => {
    // The name may have been pushed to again.
    const rows = await tx.selectFrom('volumes').select('removed_at').where('folder', '=', volume.folder).execute();
    if (rows.every(({ removed_at }) => removed_at) && existsSync(dir)) await rename(dir, aside);
  });
  await removeTree(aside);
}

async function clearVersion(services: Services, row: ArtifactRow): Promise<void> {
  const { db, home, storageRoot } = services;
  const { kind, owner, name, version, digest } = row;
  if (kind === 'dataset')
    for (const named of await namesOf(db, row)) await removeTree(datasetDir(storageRoot, { ...row, ...named }));
  if (kind === 'environment') await markEarlierRequirements(services, row);
  const archives: Archives = JSON.parse(row.archives);
  await keepWhatOutlives(services, row, archives);

  // A large file takes long to free, and that happens when it is closed, after the lock is given up.
  const unlinked: FileHandle[] = [];
  // A push stores its archives under this lock too, so the same bytes are either named by a row here or stored later.
  await exclusively(db, 'registry', async (tx) => {
    if (await isBackingUp(home.shared)) return;
    for (const archive of Object.values(archives)) {
      const path = archivePath(home, archive);
      if (!existsSync(path) || (await isNeeded(tx, row, archive))) continue;
      unlinked.push(await open(path));
      await rm(path);
    }
    if (kind === 'dataset' && !(await isKept(tx, digest))) await removeColumns(home, digest);
    await tx
      .updateTable('artifacts')
      .set({ cleared_at: now() })
      .where((one) => one.and({ kind, owner, name, version }))
      .execute();
  }).finally(() => Promise.all(unlinked.map((file) => file.close())));
}

async function keepWhatOutlives({ home }: Services, { kind, digest }: ArtifactRow, { source, train }: Archives) {
  if (kind === 'dataset' || kind === 'plugin')
    await securePrints(home, printsKey(digest, 'files'), archivePath(home, source));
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
