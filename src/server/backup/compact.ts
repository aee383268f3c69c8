import { existsSync, statSync } from 'node:fs';
import { TrainplaneError } from '../../contract/errors.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { rebuild } from '../db/free-space.ts';
import { openSqlite } from '../db/sqlite.ts';
import type { Settings } from '../settings/schema.ts';

export interface CompactionSummary {
  file: string;
  bytes_before: number;
  bytes_after: number;
}

/** The server must be stopped, since no other write can happen meanwhile. */
export async function compact({ database: file }: HomeLayout, settings: Settings): Promise<CompactionSummary> {
  if (settings.database_url)
    throw new TrainplaneError(
      'wrong_state',
      'This is for SQLite. PostgreSQL reuses the space of deleted runs by itself; to shrink its files, use its VACUUM FULL.',
    );
  if (!existsSync(file))
    throw new TrainplaneError('not_found', `There is no database at ${file}. Check TUNEPLANE_HOME.`);
  const size = () =>
    [file, `${file}-wal`].reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
  const bytes_before = size();
  const db = openSqlite(file);
  await rebuild(db, file).finally(() => db.destroy());
  return { file, bytes_before, bytes_after: size() };
}
