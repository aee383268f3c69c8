import { existsSync } from 'node:fs';
import { link, lstat, mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import pLimit from 'p-limit';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { type VolumePlace, volumeDir, volumeFolder } from '../../contract/run-layout.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import { withLock } from '../../files/lock.ts';
import { removeTree } from '../../files/trees.ts';
import { now } from '../db/ordering.ts';
import type { VolumeRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';

type Store = Pick<Services, 'db' | 'storageRoot'>;

const [FILES, LISTING] = ['files', 'paths.json'];
const FLUSHED_AT_ONCE = 16;
/** A push is staged a moment before its row names it. */
const STAGING_GRACE_MS = 3_600_000;

/** Two changes to one volume must not interleave, whichever replicas they come to. */
export function withVolumeLock<Result>(storageRoot: string, folder: string, work: () => Promise<Result>) {
  return withLock(join(storageRoot, 'locks', folder), work);
}

/** Adds the files that the upload lacks, as hard links, so that it is the volume as it will be. */
export async function linkInto(volume: string, upload: string): Promise<void> {
  for (const entry of await readdir(volume, { withFileTypes: true })) {
    const [from, to] = [join(volume, entry.name), join(upload, entry.name)];
    const pushed = await lstat(to).catch(() => undefined);
    if (pushed && pushed.isDirectory() !== entry.isDirectory()) {
      const problem = `"${entry.name}" is a file on one side and a folder on the other`;
      throw new TrainplaneError('name_conflict', `${problem}. Rename it, or push with --replace.`);
    }
    if (entry.isDirectory()) await mkdir(to, { recursive: true }).then(() => linkInto(from, to));
    else if (!pushed) await link(from, to);
  }
}

/** So that the files or folders outlast a power cut, as the row that is about to name them will. */
export async function flushFiles(root: string, paths: string[]): Promise<void> {
  const flush = async (path: string) => {
    const file = await open(join(root, path));
    // Some network file systems cannot sync a folder, and say so with EINVAL.
    await file
      .sync()
      .catch((error) => (errnoOf(error) === 'EINVAL' ? undefined : Promise.reject(error)))
      .finally(() => file.close());
  };
  const inTurn = pLimit(FLUSHED_AT_ONCE);
  await Promise.all(paths.map((path) => inTurn(flush, path)));
}

/** Takes over `dir`, which holds the volume as it will be. `id` is to become the row's `pending`. */
export async function stagePush(storageRoot: string, id: string, dir: string, paths: string[]): Promise<void> {
  const staged = stagingDir(storageRoot, id);
  await mkdir(staged, { recursive: true, mode: 0o700 });
  await rename(dir, join(staged, FILES));
  writeJsonFile(join(staged, LISTING), paths);
  await flushFiles(join(staged, FILES), ['.', ...foldersOf(paths)]);
  await flushFiles(staged, ['.', '..', '../..']);
}

export function discardPush(storageRoot: string, id: string): Promise<void> {
  return removeTree(stagingDir(storageRoot, id));
}

/** Brings the files of these volumes into line with their rows. A job must not start on them before it has returned. */
export async function finishPushes(store: Store, volumes: VolumePlace[]): Promise<void> {
  if (volumes.length === 0) return;
  for (const row of await pendingVolumes(store).where('folder', 'in', volumes.map(volumeFolder)).execute())
    await finishPush(store, row);
}

/** Finishes every push that was cut short after it was recorded, and discards those that were cut short before. */
export async function sweepPushes(store: Store): Promise<void> {
  const parent = stagingDir(store.storageRoot, '');
  const pending = await pendingVolumes(store).execute();
  for (const id of await readdir(parent).catch(() => [])) {
    const stats = await stat(join(parent, id)).catch(() => undefined);
    const isOld = stats && stats.mtimeMs < Date.now() - STAGING_GRACE_MS;
    if (isOld && !pending.some((row) => row.pending === id)) await discardPush(store.storageRoot, id);
  }
  // No job starts on a volume whose push is lost, and it is the job or the next push that says so.
  for (const row of pending) if (!isPushLost(store.storageRoot, row)) await finishPush(store, row);
}

/** The row describes a push of which the disk has no trace, so the volume's files are not those that were fingerprinted. */
export function isPushLost(storageRoot: string, { pending }: VolumeRow): boolean {
  return pending !== null && !existsSync(join(stagingDir(storageRoot, pending), LISTING));
}

/**
 * The storage root may be newer than a restored backup. A push that was under way has then long been finished, and
 * the folder of a removed volume may hold a new one.
 */
export async function settleRestoredVolumes(store: Store): Promise<void> {
  const { db, storageRoot } = store;
  await db.updateTable('volumes').set({ cleared_at: now() }).where('removed_at', 'is not', null).execute();
  for (const row of await pendingVolumes(store).execute())
    if (isPushLost(storageRoot, row))
      await db.updateTable('volumes').set({ pending: null }).where('pending', '=', row.pending).execute();
}

function pendingVolumes({ db }: Store) {
  return db.selectFrom('volumes').selectAll().where('pending', 'is not', null);
}

async function finishPush(store: Store, volume: VolumeRow): Promise<void> {
  const { db, storageRoot } = store;
  const id = volume.pending ?? '';
  const staged = stagingDir(storageRoot, id);
  const isFinished = await withLock(staged, async () => {
    if (!(await pendingVolumes(store).where('pending', '=', id).executeTakeFirst())) return true;
    const paths = readJsonFile<string[]>(join(staged, LISTING));
    if (!paths) return false;
    await moveInto(join(staged, FILES), volumeDir(storageRoot, volume), paths);
    await db.updateTable('volumes').set({ pending: null }).where('pending', '=', id).execute();
    await removeTree(staged);
    return true;
  }).catch((error) => {
    throw new TrainplaneError(
      'failed',
      `The latest push to ${volume.owner}/${volume.name} is stored, but its files could not all be put in place ` +
        `(${errnoOf(error) ?? messageOf(error)}). No job starts on it until they are. Check that ${storageRoot} has ` +
        'room: the next job or push then finishes it.',
      { cause: error },
    );
  });
  if (isFinished) return;
  throw new TrainplaneError(
    'wrong_state',
    `The files of the latest push to ${volume.owner}/${volume.name} were lost before they were put in place, as by a ` +
      'power cut. No job starts on it until all of its files are pushed again with --replace.',
  );
}

/** Each file arrives by a rename, so a running job reads the old file or the new and never half of one. */
async function moveInto(source: string, target: string, paths: string[]): Promise<void> {
  const folders = foldersOf(paths);
  const files = new Set(paths);
  const prune = async (folder: string): Promise<void> => {
    for (const entry of await readdir(join(target, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      if (!(entry.isDirectory() ? folders : files).has(path)) await rm(join(target, path), { recursive: true });
      else if (entry.isDirectory()) await prune(path);
    }
  };
  await mkdir(target, { recursive: true });
  await prune('.');
  for (const folder of folders) await mkdir(join(target, folder), { recursive: true });
  // One that is gone from the source was moved by an earlier attempt.
  for (const path of paths) if (existsSync(join(source, path))) await rename(join(source, path), join(target, path));
  await flushFiles(target, ['.', '..', '../..', ...folders]);
}

function foldersOf(paths: string[]): Set<string> {
  const folders = new Set<string>();
  for (const path of paths)
    for (let folder = posix.dirname(path); folder !== '.'; folder = posix.dirname(folder)) folders.add(folder);
  return folders;
}

function stagingDir(storageRoot: string, id: string): string {
  return join(storageRoot, 'volume-pushes', id);
}
