// Gives the pages of deleted rows back to the file system. PostgreSQL's autovacuum reuses them instead.
import { statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { sql } from 'kysely';
import { TrainplaneError } from '../../contract/errors.ts';
import { MIB } from '../../contract/limits.ts';
import { formatBytes } from '../../text/sizes.ts';
import { isPostgres } from './open.ts';
import { inSlices } from './slices.ts';
import { BUSY_TIMEOUT_MS } from './sqlite.ts';
import type { Db, Tables } from './tables.ts';

/** A running server rebuilds a database that holds no more than this, since it answers nothing meanwhile. */
export const REBUILT_ONLINE_BYTES = 128 * MIB;
const INCREMENTAL = 2;
const MOST_PAGES_AT_ONCE = 16_384;

export interface Space {
  usedBytes: number;
  freeBytes: number;
  /** False for a file that a release up to 0.2.0 made, until it has been rebuilt once. */
  canShrink: boolean;
}

export async function spaceOf(db: Db): Promise<Space> {
  const pageBytes = await pragma(db, 'page_size');
  const [pages, free] = [await pragma(db, 'page_count'), await pragma(db, 'freelist_count')];
  return {
    usedBytes: (pages - free) * pageBytes,
    freeBytes: free * pageBytes,
    canShrink: (await pragma(db, 'auto_vacuum')) === INCREMENTAL,
  };
}

/**
 * Deletes a run's rows from a table of SQLite. Each slice gives its pages back at once, because SQLite searches all free
 * pages for each one that it gives back. With a gigabyte of them free, that took a millisecond for each page.
 */
export function deleteInSlices(db: Db, table: keyof Tables, runId: string): Promise<void> {
  return inSlices(db, async (tx, rows) => {
    const some = sql`select rowid from ${sql.table(table)} where run_id = ${runId} limit ${rows}`;
    const { numAffectedRows } = await sql`delete from ${sql.table(table)} where rowid in (${some})`.execute(tx);
    await releasePages(tx, MOST_PAGES_AT_ONCE);
    return Number(numAffectedRows) === rows;
  });
}

/** Safe beside other work, and to interrupt. A large file that cannot shrink is left for `tp server compact`. */
export async function releaseFreeSpace(db: Db, file: string): Promise<void> {
  if (isPostgres(db)) return;
  const { usedBytes, canShrink } = await spaceOf(db);
  if (!canShrink) return usedBytes <= REBUILT_ONLINE_BYTES ? rebuild(db, file) : undefined;
  await inSlices(db, async (tx, pages) => {
    await releasePages(tx, pages);
    return (await pragma(tx, 'freelist_count')) > 0;
  });
  await checkpoint(db);
}

/** Writes the database anew, with no free pages and able to shrink. It is one transaction, so it is whole or undone. */
export async function rebuild(db: Db, file: string): Promise<void> {
  const dir = dirname(file);
  // SQLite makes a temporary copy, and then writes that to the log.
  const needed = 2 * (await spaceOf(db)).usedBytes;
  const { blocks, bavail, bsize } = await statfs(dir);
  if (blocks > 0 && bavail * bsize < needed)
    throw new TrainplaneError(
      'failed',
      `Compacting the database needs ${formatBytes(needed)} free in ${dir}, which has ${formatBytes(bavail * bsize)}. ` +
        'Nothing was changed. Make room there, or delete more runs first.',
    );
  await db.connection().execute(async (connection) => {
    // The copy holds the eval tasks' rollouts, and /tmp may be small or in memory.
    await sql`pragma temp_store_directory = ${sql.lit(dir)}`.execute(connection);
    await sql`pragma temp_store = file`.execute(connection);
    await sql`pragma auto_vacuum = incremental`.execute(connection);
    await sql`vacuum`.execute(connection);
    await sql`pragma temp_store = default`.execute(connection);
  });
  await checkpoint(db);
}

/** Does nothing to a file that cannot shrink. */
async function releasePages(tx: Db, most: number): Promise<void> {
  await sql`pragma incremental_vacuum(${sql.lit(most)})`.execute(tx);
}

/** The file shrinks only at a checkpoint. If a backup is reading, this does not wait, and a later checkpoint does it. */
function checkpoint(db: Db): Promise<void> {
  return db.connection().execute(async (connection) => {
    await sql`pragma busy_timeout = 0`.execute(connection);
    try {
      await sql`pragma wal_checkpoint(truncate)`.execute(connection);
    } finally {
      await sql`pragma busy_timeout = ${sql.lit(BUSY_TIMEOUT_MS)}`.execute(connection);
    }
  });
}

async function pragma(db: Db, name: 'page_size' | 'page_count' | 'freelist_count' | 'auto_vacuum'): Promise<number> {
  const { rows } = await sql<Record<string, number>>`pragma ${sql.raw(name)}`.execute(db);
  return rows[0]?.[name] ?? 0;
}
