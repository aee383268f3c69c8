import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { sql } from 'kysely';
import { packFiles } from '../../archives/archive.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { saveStream } from '../../files/digest.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { type HomeLayout, sharedLayout } from '../../installation/home.ts';
import { whileBackingUp } from '../archives/backups-under-way.ts';
import { schemaVersionOf, tablesAt } from '../db/migrate.ts';
import { isPostgres } from '../db/open.ts';
import { now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import { findSharedDir } from '../replicas/deployment.ts';
import type { Settings } from '../settings/schema.ts';
import { type BackupManifest, type BackupSummary, FORMAT, MANIFEST, summaryOf } from './format.ts';
import { dumpTable } from './tables.ts';

/** What is half made, or only a cache. */
const PASSING = /^(trainplane-.*|.*\.(lock|draft)|found-.*\.json)$/;

/** Safe while servers run: the tables are one snapshot, and a file is stored before the row that names it. */
export async function backUp(db: Db, home: HomeLayout, settings: Settings, file: string): Promise<BackupSummary> {
  const deployment = await db
    .selectFrom('deployment')
    .selectAll()
    .executeTakeFirst()
    .catch(() => undefined);
  if (!deployment)
    throw new TrainplaneError(
      'not_found',
      'No server has used this database, so there is nothing to back up. Check TUNEPLANE_HOME and TUNEPLANE_DATABASE_URL.',
    );
  const layout = sharedLayout(findSharedDir(home, settings, deployment));

  const write = async (dir: string): Promise<BackupSummary> => {
    await mkdir(join(dir, 'tables'));
    const rows: BackupManifest['rows'] = {};
    const schema = await db.transaction().execute(async (tx) => {
      if (isPostgres(tx)) await sql`set transaction isolation level repeatable read, read only`.execute(tx);
      const version = await schemaVersionOf(tx);
      for (const table of tablesAt(version))
        rows[table] = await dumpTable(tx, table, join(dir, 'tables', `${table}.jsonl`));
      return version;
    });
    const kept = [layout.deployment, layout.secretKey];
    for (const folder of [layout.archives, layout.packages, layout.prints])
      for await (const path of filesIn(folder)) kept.push(path);
    const manifest: BackupManifest = {
      format: FORMAT,
      schema,
      deployment: deployment.id,
      created_at: now(),
      rows,
      files: kept.length,
    };
    writeJsonFile(join(dir, MANIFEST), manifest);
    await symlink(layout.shared, join(dir, 'shared'));
    await symlink(home.settings, join(dir, 'server.yaml'));
    const paths = [
      MANIFEST,
      ...Object.keys(rows).map((table) => `tables/${table}.jsonl`),
      ...kept.map((path) => `shared/${relative(layout.shared, path)}`),
      ...(existsSync(home.settings) ? ['server.yaml'] : []),
    ];
    await saveStream(packFiles(dir, paths), join(dir, 'backup'));
    await rename(join(dir, 'backup'), file);
    return summaryOf(file, manifest, deployment.storage_root);
  };
  return whileBackingUp(layout.shared, () => withTemporaryFolder(dirname(file), write));
}

async function* filesIn(dir: string, depth = 0): AsyncGenerator<string> {
  for (const entry of existsSync(dir) ? await readdir(dir, { withFileTypes: true }) : []) {
    // The folders in packages/ are named for users, who may be called anything.
    if (PASSING.test(entry.name) && !(depth === 0 && dir.endsWith('/packages'))) continue;
    if (entry.isDirectory()) yield* filesIn(join(dir, entry.name), depth + 1);
    else yield join(dir, entry.name);
  }
}
