import { constants, existsSync } from 'node:fs';
import { copyFile, cp, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { unpackArchive } from '../../archives/archive.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { MAX_SYSTEM_ARCHIVE_ENTRIES } from '../../contract/limits.ts';
import { readJsonFile } from '../../files/json-file.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { migrateTo, requireKnownSchema, SCHEMA_VERSION, tablesAt } from '../db/migrate.ts';
import { isPostgres } from '../db/open.ts';
import type { Db } from '../db/tables.ts';
import { settleRestoredVolumes } from '../registry/volume-files.ts';
import { deploymentOfHome, joinDeployment, ownSharedDir } from '../replicas/deployment.ts';
import type { Settings } from '../settings/schema.ts';
import { type BackupManifest, type BackupSummary, FORMAT, MANIFEST, summaryOf } from './format.ts';
import { loadTable } from './tables.ts';

/** Fills an empty database, whole or not at all. It never writes over another deployment's data. */
export function restore(db: Db, home: HomeLayout, settings: Settings, file: string): Promise<BackupSummary> {
  const shared = ownSharedDir(home, settings);
  return withTemporaryFolder(join(shared, 'incoming'), async (dir) => {
    const manifest = await unpack(file, dir);
    if ((deploymentOfHome(home, settings) ?? manifest.deployment) !== manifest.deployment)
      throw new TrainplaneError(
        'already_exists',
        `${home.home} holds another deployment. Restore into a new TUNEPLANE_HOME.`,
      );

    const { storageRoot } = await db.transaction().execute(async (tx) => {
      await migrateTo(tx, manifest.schema);
      if (await tx.selectFrom('deployment').select('id').executeTakeFirst()) {
        const advice = isPostgres(tx)
          ? 'Point TUNEPLANE_DATABASE_URL at an empty one.'
          : `Move ${home.database}* aside, or choose a new TUNEPLANE_HOME.`;
        throw new TrainplaneError(
          'already_exists',
          `The database is in use already, and a restore never writes over data. ${advice}`,
        );
      }
      for (const table of tablesAt(manifest.schema)) {
        const rows = await loadTable(tx, table, join(dir, 'tables', `${table}.jsonl`));
        if (rows !== manifest.rows[table])
          throw damaged(file, `${table} has ${rows} rows, and not ${manifest.rows[table]}`);
      }
      await migrateTo(tx, SCHEMA_VERSION);
      await tx.updateTable('runs').set({ replica: null }).execute();
      await cp(join(dir, 'shared'), shared, { recursive: true, force: false, mode: constants.COPYFILE_FICLONE });
      const joined = await joinDeployment(tx, home, settings);
      await settleRestoredVolumes({ db: tx, storageRoot: joined.storageRoot });
      return joined;
    });
    if (isPostgres(db)) await setSqliteAside(home);
    // Put in force, its database_url could lead a second server to the first one's database.
    if (existsSync(join(dir, 'server.yaml'))) await copyFile(join(dir, 'server.yaml'), `${home.settings}.restored`);
    return summaryOf(file, manifest, storageRoot);
  });
}

async function unpack(file: string, dir: string): Promise<BackupManifest> {
  await unpackArchive(file, dir, { maxEntries: MAX_SYSTEM_ARCHIVE_ENTRIES }).catch((error) => {
    // The archive's own advice is for someone who packed it.
    throw damaged(file, messageOf(error).replace(/\. [A-Z].*$/s, ''));
  });
  const manifest = readJsonFile<BackupManifest>(join(dir, MANIFEST));
  if (!manifest) throw damaged(file, `it has no ${MANIFEST}`);
  if (manifest.format > FORMAT)
    throw new TrainplaneError('failed', `${file} was made by a newer build. Upgrade Trainplane.`);
  requireKnownSchema(manifest.schema, 'The backup');
  return manifest;
}

/** Or else a server that was started without the URL would go on from it, unnoticed. */
async function setSqliteAside({ database }: HomeLayout): Promise<void> {
  for (const suffix of ['', '-wal', '-shm']) {
    if (existsSync(database + suffix)) await rename(database + suffix, `${database}.carried-over${suffix}`);
  }
}

function damaged(file: string, why: string): TrainplaneError {
  return new TrainplaneError(
    'invalid_input',
    `${file} is not a whole backup (${why}). Nothing was restored. Name a file that "tp server backup" wrote.`,
  );
}
