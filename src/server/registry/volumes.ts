import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, lstat, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Volume } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_PUSH_BYTES } from '../../contract/limits.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { volumeDir } from '../../contract/run-layout.ts';
import { listFiles, totalBytes } from '../../files/list-files.ts';
import { withLock } from '../../files/lock.ts';
import { audit } from '../accounts/audit.ts';
import { storeContentPrints } from '../archives/prints.ts';
import { type Incoming, withUpload } from '../archives/upload.ts';
import { now } from '../db/ordering.ts';
import type { Db, VolumeRow } from '../db/tables.ts';
import type { Services } from '../services/services.ts';
import { visibleTo } from './shares.ts';

export async function listVolumes(db: Db, user: string): Promise<Volume[]> {
  return (await visible(db, user).orderBy('owner').orderBy('name').execute()).map(volumeView);
}

export async function resolveVolume(db: Db, user: string, ref: string): Promise<VolumeRow> {
  const { owner = user, name, version } = parseReference(ref);
  if (version) throw new TrainplaneError('invalid_input', `Volumes have no versions. Write ${owner}/${name}.`);
  const volume = await visible(db, user).where('owner', '=', owner).where('name', '=', name).executeTakeFirst();
  if (volume) return volume;
  throw new TrainplaneError(
    'not_found',
    `There is no volume ${owner}/${name} that you may use. "tp volume ls" lists those that you may.`,
  );
}

/** Adds and overwrites files, each by a rename, so a running job reads the old file or the new and never half of one. */
export function pushVolume(
  { db, home, storageRoot }: Services,
  { owner, name, replace, member = owner }: { owner: string; name: string; replace: boolean; member?: string },
  incoming: Incoming,
): Promise<Volume> {
  const merge = async (uploaded: string): Promise<Volume> => {
    const dir = volumeDir(storageRoot, { owner, name });
    // With no row, whatever is there is the rest of a first push that never finished.
    const isListed = await visible(db, owner).where('owner', '=', owner).where('name', '=', name).executeTakeFirst();
    if (!replace && isListed && existsSync(dir)) await linkInto(dir, uploaded);
    const files = await listFiles({ root: uploaded, folders: ['.'] });
    // On record before any job can read it.
    const prints = `volume-${randomUUID()}`;
    await storeContentPrints(
      home,
      prints,
      uploaded,
      files.map(({ path }) => path),
      MAX_PUSH_BYTES.volume,
    );
    await db.insertInto('volume_contents').values({ owner, name, since: now(), prints }).execute();
    await moveInto(uploaded, dir);
    const content = { files: files.length, bytes: totalBytes(files), updated_at: now() };
    await db
      .insertInto('volumes')
      .values({ owner, name, folder: `${owner}/${name}`, ...content })
      .onConflict((conflict) => conflict.columns(['owner', 'name']).doUpdateSet(content))
      .execute();
    await audit(db, member, { action: 'push', subject: `${owner}/${name}`, detail: `volume ${incoming.digest}` });
    return volumeView({ owner, name, ...content });
  };
  // It is unpacked under the storage root, as a rename cannot cross file systems.
  return withUpload(incoming, { parent: join(storageRoot, 'incoming'), maxBytes: MAX_PUSH_BYTES.volume }, ({ dir }) =>
    // Two pushes to one volume must not interleave their files, whichever replicas they come to.
    withLock(join(storageRoot, 'locks', owner, name), () => merge(dir)),
  );
}

/** Adds the files that the upload lacks, as hard links, so that it is the volume as it will be. */
async function linkInto(volume: string, upload: string): Promise<void> {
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

async function moveInto(source: string, target: string): Promise<void> {
  await mkdir(target, { recursive: true });
  const entries = new Map((await readdir(source, { withFileTypes: true })).map((entry) => [entry.name, entry]));
  for (const present of await readdir(target, { withFileTypes: true })) {
    if (entries.get(present.name)?.isDirectory() !== present.isDirectory())
      await rm(join(target, present.name), { recursive: true });
  }
  for (const [name, entry] of entries)
    await (entry.isDirectory() ? moveInto : rename)(join(source, name), join(target, name));
}

function visible(db: Db, user: string) {
  return db
    .selectFrom('volumes')
    .selectAll()
    .where(visibleTo(user, 'volume', 'volumes'));
}

function volumeView(row: Omit<VolumeRow, 'folder'>): Volume {
  return { ref: formatReference(row), ...row };
}
