import { PostgresAdapter } from 'kysely';
import type { HomeLayout } from '../../installation/home.ts';
import { openSqlite } from './sqlite.ts';
import type { Db } from './tables.ts';

export async function openDatabase(home: HomeLayout, url: string | undefined): Promise<Db> {
  return url ? (await import('./postgres.ts')).openPostgres(url) : openSqlite(home.database);
}

export function isPostgres(db: Db): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}
