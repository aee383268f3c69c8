import { lstat, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Volume } from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { formatReference, parseReference } from '../../contract/reference.ts';
import { volumeDir } from '../../contract/run-layout.ts';
import { listFiles, totalBytes } from '../../files/list-files.ts';
import { audit } from '../accounts/audit.ts';
import { now } from '../db/ordering.ts';
import type { Db, VolumeRow } from '../db/tables.ts';
import type { Services } from '../services.ts';
import { visibleTo } from './shares.ts';
import { type Incoming, withUpload } from './upload.ts';

const MAX_PUSH_BYTES = 2 ** 40;

/** Two pushes to one volume must not interleave their files. */
let lastMerge: Promise<unknown> = Promise.resolve();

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
  { db, storageRoot }: Services,
  { owner, name, replace }: { owner: string; name: string; replace: boolean },
  incoming: Incoming,
): Promise<Volume> {
  const merge = async (uploaded: string): Promise<Volume> => {
    const dir = volumeDir(storageRoot, { owner, name });
    await moveInto(uploaded, dir, replace);
    const files = await listFiles({ root: dir, folders: ['.'] });
    const content = { files: files.length, bytes: totalBytes(files), updated_at: now() };
    await db
      .insertInto('volumes')
      .values({ owner, name, ...content })
      .onConflict((conflict) => conflict.columns(['owner', 'name']).doUpdateSet(content))
      .execute();
    await audit(db, owner, { action: 'push', subject: `${owner}/${name}`, detail: `volume ${incoming.digest}` });
    return volumeView({ owner, name, ...content });
  };
  // It is unpacked under the storage root, as a rename cannot cross file systems.
  return withUpload(incoming, { parent: join(storageRoot, 'incoming'), maxBytes: MAX_PUSH_BYTES }, ({ dir }) => {
    const merged = lastMerge.then(() => merge(dir));
    lastMerge = merged.catch(() => {});
    return merged;
  });
}

async function moveInto(source: string, target: string, replace: boolean): Promise<void> {
  await mkdir(target, { recursive: true });
  const entries = await readdir(source, { withFileTypes: true });
  for (const entry of entries) {
    const [from, to] = [join(source, entry.name), join(target, entry.name)];
    const present = await lstat(to).catch(() => undefined);
    if (present && present.isDirectory() !== entry.isDirectory()) {
      if (!replace) {
        const problem = `"${entry.name}" is a file on one side and a folder on the other`;
        throw new TrainplaneError('name_conflict', `${problem}. Rename it, or push with --replace.`);
      }
      await rm(to, { recursive: true });
    }
    await (entry.isDirectory() ? moveInto(from, to, replace) : rename(from, to));
  }
  const kept = new Set(entries.map((entry) => entry.name));
  for (const name of replace ? await readdir(target) : []) {
    if (!kept.has(name)) await rm(join(target, name), { recursive: true });
  }
}

function visible(db: Db, user: string) {
  return db
    .selectFrom('volumes')
    .selectAll()
    .where(visibleTo(user, 'volume', 'volumes'));
}

function volumeView(row: VolumeRow): Volume {
  return { ref: formatReference(row), ...row };
}
