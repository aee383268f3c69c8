// A database is of no use without the files that it names, so each knows the other's id, and a mismatch is refused.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TrainplaneError } from '../../contract/errors.ts';
import { readJsonFile, writeJsonFile } from '../../files/json-file.ts';
import { resolveLinks } from '../../files/paths.ts';
import { type HomeLayout, sharedLayout } from '../../installation/home.ts';
import { isPostgres } from '../db/open.ts';
import type { Db, Tables } from '../db/tables.ts';
import type { Settings } from '../settings/schema.ts';

export interface Membership {
  /** With the deployment's shared folder, wherever that is. */
  home: HomeLayout;
  storageRoot: string;
  replicaId: string;
}

interface ReplicaFile {
  id: string;
  deployment: string;
}

type Places = Pick<Settings, 'shared_dir' | 'storage_root'>;

/** Founds the deployment if the database is new, and otherwise finds its folders. Call it under the lock `deployment`. */
export async function joinDeployment(tx: Db, own: HomeLayout, settings: Places): Promise<Membership> {
  const row = await tx.selectFrom('deployment').selectAll().executeTakeFirst();
  const known = existsSync(foundingMark(own)) ? undefined : deploymentOfHome(own, settings);
  if (known && known !== row?.id) throw wrongDatabase(tx, own);
  const shared = row ? findSharedDir(own, settings, row) : ownSharedDir(own, settings);
  // A default follows the home if that is moved, and the first server's if this one only joins it.
  const isFounder = shared === own.state;
  const storageRoot = resolveLinks(settings.storage_root ?? (isFounder || !row ? own.storage : row.storage_root));
  const place = { id: row?.id ?? randomUUID(), shared_dir: shared, storage_root: storageRoot };
  await (row ? tx.updateTable('deployment').set(place) : tx.insertInto('deployment').values(place)).execute();

  const replicaId = readJsonFile<ReplicaFile>(own.replica)?.id ?? randomUUID();
  const layout = sharedLayout(shared);
  for (const dir of [shared, storageRoot]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  if (!row) {
    writeJsonFile(foundingMark(own), {});
    writeJsonFile(layout.deployment, { id: place.id });
  }
  writeJsonFile(own.replica, { id: replicaId, deployment: place.id } satisfies ReplicaFile);
  return { home: { ...own, ...layout, incoming: join(layout.incoming, replicaId) }, storageRoot, replicaId };
}

/** Call it once the transaction of `joinDeployment` is committed. Until then, the files name an id that no database has. */
export function confirmMembership(own: HomeLayout): void {
  rmSync(foundingMark(own), { force: true });
}

export function ownSharedDir(own: HomeLayout, { shared_dir }: Places): string {
  return shared_dir ? resolveLinks(shared_dir) : own.state;
}

/** The id of the deployment that this home has been part of, if any. */
export function deploymentOfHome(own: HomeLayout, settings: Places): string | undefined {
  return readJsonFile<ReplicaFile>(own.replica)?.deployment ?? deploymentIn(ownSharedDir(own, settings));
}

export function findSharedDir(own: HomeLayout, settings: Places, row: Tables['deployment']): string {
  const candidates = [ownSharedDir(own, settings), ...(settings.shared_dir ? [] : [row.shared_dir])];
  const found = candidates.find((dir) => deploymentIn(dir) === row.id);
  if (found) return found;
  throw new TrainplaneError(
    'settings_invalid',
    `The database's archives and key were last in ${row.shared_dir}, and this server does not find them in ${candidates.join(' or ')}. ` +
      'Mount that folder here, or name it in TUNEPLANE_SHARED_DIR.',
  );
}

function foundingMark({ state }: HomeLayout): string {
  return join(state, 'founding.json');
}

function deploymentIn(dir: string): string | undefined {
  return readJsonFile<{ id: string }>(sharedLayout(dir).deployment)?.id;
}

function wrongDatabase(db: Db, { home }: HomeLayout): TrainplaneError {
  const advice = isPostgres(db)
    ? 'If it is on PostgreSQL already, correct the URL. To move it from SQLite, unset TUNEPLANE_DATABASE_URL and run "tp server backup", then set it and run "tp server restore".'
    : 'If that is PostgreSQL, set TUNEPLANE_DATABASE_URL, or "database_url" in server.yaml. If it is lost, run "tp server restore".';
  return new TrainplaneError(
    'settings_invalid',
    `${home} belongs with another database than this one. ${advice} To start afresh, choose another TUNEPLANE_HOME.`,
  );
}
