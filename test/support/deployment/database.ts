import { statSync } from 'node:fs';
import { openDatabase } from '../../../src/server/db/open.ts';
import type { Db } from '../../../src/server/db/tables.ts';
import type { Deployment } from './deployment.ts';

export async function withDatabase<Result>(site: Deployment, work: (db: Db) => Promise<Result>): Promise<Result> {
  const db = await openDatabase(site.home, site.env.TUNEPLANE_DATABASE_URL);
  return work(db).finally(() => db.destroy());
}

/** What a SQLite database takes on disk, with its write-ahead log. */
export function bytesOnDisk(file: string): number {
  return statSync(file).size + (statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0);
}
