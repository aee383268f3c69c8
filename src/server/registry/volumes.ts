import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Volume } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { volumeDir } from '../../contract/run-layout.ts';
import { isDiskFull } from '../../files/full-disk.ts';
import { listFiles, totalBytes } from '../../files/list-files.ts';
import { removeTree, withTemporaryFolder } from '../../files/trees.ts';
import { audit } from '../accounts/audit.ts';
import { currentDirOf, storeContentPrints } from '../archives/prints.ts';
import { type Incoming, withUpload } from '../archives/upload.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { Db, VolumeRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { currentName, requireNameNotTransferred } from './former-names.ts';
import { retireShares, wasRemoved } from './removed.ts';
import { visibleTo } from './shares.ts';
import { roomCheckFor } from './storage-quota.ts';
import {
  discardPush,
  finishPushes,
  flushFiles,
  isPushLost,
  linkInto,
  stagePush,
  withVolumeLock,
} from './volume-files.ts';

type Named = Pick<VolumeRow, 'owner' | 'name'>;

export interface VolumePush extends Named {
  replace: boolean;
  /** Who pushes it, if a group is to own it. */
  member?: string;
}

type PushedVolume = Volume & { warnings: string[] };

export async function listVolumes(db: Db, user: string): Promise<Volume[]> {
  const rows = await visible(db, user).where('removed_at', 'is', null).orderBy('owner').orderBy('name').execute();
  return rows.map(volumeView);
}

export async function resolveVolume(db: Db, user: string, ref: string): Promise<VolumeRow> {
  const { version, ...named } = parseReference(ref);
  const wanted = { owner: named.owner ?? user, name: named.name };
  if (version)
    throw new TrainplaneError('invalid_input', `Volumes have no versions. Write ${formatReference(wanted)}.`);
  const { owner, name } = await currentName(db, { kind: 'volume', ...wanted });
  const volume = await visible(db, user).where('owner', '=', owner).where('name', '=', name).executeTakeFirst();
  if (volume?.removed_at) throw wasRemoved('volume', volume, '"tp volume ls" lists those that you may use.');
  if (volume) return volume;
  throw new TrainplaneError(
    'not_found',
    `There is no volume ${formatReference(wanted)} that you may use. "tp volume ls" lists those that you may.`,
  );
}

/** Whoever may see it, and even if it was removed. */
function volumeRow(db: Db, { owner, name }: Named): Promise<VolumeRow | undefined> {
  return db.selectFrom('volumes').selectAll().where('owner', '=', owner).where('name', '=', name).executeTakeFirst();
}

/** Adds and overwrites files, whole or not at all. */
export async function pushVolume(services: Services, push: VolumePush, incoming: Incoming): Promise<PushedVolume> {
  await requireNameNotTransferred(services.db, { kind: 'volume', owner: push.owner, name: push.name });
  // It is unpacked under the storage root, as a rename cannot cross file systems.
  const place = { parent: join(services.storageRoot, 'incoming'), maxBytes: MAX_PUSH_BYTES.volume };
  return withUpload(incoming, place, async ({ archive, dir, files }) => {
    // Its room may be what it takes to finish.
    await rm(archive.path);
    const paths = files.map(({ path }) => path);
    await flushFiles(dir, paths);
    return change(services, push, dir, { action: 'push', detail: `volume ${incoming.digest}` });
  });
}

export function emptyVolume(services: Services, { owner, name }: Named, member: string): Promise<Volume> {
  return withTemporaryFolder(join(services.storageRoot, 'incoming'), async (parent) => {
    const dir = join(parent, 'nothing');
    await mkdir(dir);
    const push = { owner, name, member, replace: true };
    return change(services, push, dir, { action: 'delete', detail: 'every file of the volume' });
  });
}

interface Deed {
  action: 'push' | 'delete';
  detail: string;
}

/** One transaction records the files, their fingerprints and the audit entry. That is the moment at which it happens. */
async function change(services: Services, push: VolumePush, dir: string, deed: Deed): Promise<PushedVolume> {
  const { db, home, storageRoot } = services;
  const { owner, name, replace, member = owner } = push;
  const folder = (await volumeRow(db, push))?.folder ?? `${owner}/${name}`;
  const place = { owner, name, folder };
  const target = volumeDir(storageRoot, place);
  const requireRoom = await roomCheckFor(services, owner);

  return withVolumeLock(storageRoot, folder, async () => {
    const earlier = await volumeRow(db, push);
    if (!(replace && earlier && isPushLost(storageRoot, earlier))) await finishPushes(services, [place]);
    const before = await volumeRow(db, push);
    // With no row, or a removed one, whatever is there is the rest of something that was cut short.
    if (!replace && before && !before.removed_at && existsSync(target)) await linkInto(target, dir);
    const files = await listFiles({ root: dir, folders: ['.'] });
    const [paths, bytes] = [files.map(({ path }) => path), totalBytes(files)];
    const growth = bytes - (before?.bytes ?? 0);
    await requireRoom(db, growth);

    const prints = `volume-${randomUUID()}`;
    await storeContentPrints(home, prints, dir, paths, MAX_PUSH_BYTES.volume);
    const pending = randomUUID();
    const record = async (tx: Db): Promise<PushedVolume> => {
      await requireUnchanged(tx, place, before, deed);
      await requireRoom(tx, growth);
      const warnings = before?.removed_at ? await retireShares(tx, { kind: 'volume', owner, name }) : [];
      const updated_at = now();
      const renewed_at = before?.removed_at ? updated_at : (before?.renewed_at ?? null);
      const content = {
        files: files.length,
        bytes,
        updated_at,
        renewed_at,
        pending,
        removed_at: null,
        cleared_at: null,
      };
      const [madeBy = '', madeAs = ''] = folder.split('/');
      await tx
        .insertInto('volume_contents')
        .values({ owner: madeBy, name: madeAs, since: content.updated_at, prints, was_read: 0 })
        .execute();
      await tx
        .insertInto('volumes')
        .values({ ...place, ...content })
        .onConflict((conflict) => conflict.columns(['owner', 'name']).doUpdateSet(content))
        .execute();
      await audit(tx, member, { ...deed, subject: `${owner}/${name}` });
      return { ...volumeView({ ...place, ...content }), warnings };
    };
    const commit = async () => {
      await stagePush(storageRoot, pending, dir, paths);
      await mkdir(target, { recursive: true });
      return exclusively(db, 'registry', record);
    };
    const pushed = await commit().catch(async (error) => {
      // A connection that broke may have committed. After such a failure, the sweep finds out.
      if (error instanceof TrainplaneError || isDiskFull(error))
        await Promise.all([discardPush(storageRoot, pending), removeTree(currentDirOf(home, prints))]);
      throw error;
    });
    await finishPushes(services, [place]);
    return pushed;
  });
}

/** A transfer or a removal does not wait for a push, and neither does a push whose stalled holder has lost the lock. */
async function requireUnchanged(tx: Db, place: Named & { folder: string }, before: VolumeRow | undefined, deed: Deed) {
  await requireNameNotTransferred(tx, { kind: 'volume', owner: place.owner, name: place.name });
  const row = await volumeRow(tx, place);
  const isSame = row?.updated_at === before?.updated_at && (!row || row.folder === place.folder);
  if (isSame && (deed.action === 'push' || (row && !row.removed_at))) return;
  throw new TrainplaneError(
    'wrong_state',
    `The volume ${formatReference(place)} was removed or changed meanwhile, so nothing was stored. Try again.`,
  );
}

function visible(db: Db, user: string) {
  return db
    .selectFrom('volumes')
    .selectAll()
    .where(visibleTo(user, 'volume', 'volumes'));
}

function volumeView({ owner, name, files, bytes, updated_at }: VolumeRow): Volume {
  return { ref: `${owner}/${name}`, owner, name, files, bytes, updated_at };
}
