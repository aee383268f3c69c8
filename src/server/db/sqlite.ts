import { statSync } from 'node:fs';
import { Kysely, type SqliteDatabase, SqliteDialect } from 'kysely';
import Database from 'libsql';
import type { Db, Tables } from './tables.ts';
import { withoutNul } from './text.ts';

export const BUSY_TIMEOUT_MS = 10_000;
/** The write-ahead log is cut back to this after a large transaction. */
const KEPT_LOG_BYTES = 16 * 2 ** 20;
const CACHED_STATEMENTS = 200;
const NO_CHANGES = { changes: 0, lastInsertRowid: 0 };

export function openSqlite(path: string): Db {
  const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
  const connection = new Database(path);
  connection.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  // Only a file with nothing in it yet can be made able to shrink, short of rebuilding it.
  if (isNew) connection.exec('pragma auto_vacuum = incremental');
  // FULL, because a runner deletes its spool once a batch is acknowledged.
  connection.exec('pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on');
  connection.exec(`pragma journal_size_limit = ${KEPT_LOG_BYTES}`);
  const statements = new Map<string, ReturnType<SqliteDatabase['prepare']>>();

  const prepare: SqliteDatabase['prepare'] = (sql) => {
    const statement = connection.prepare(sql);
    return {
      // This pragma frees a page for each row that is read from it, although its rows have no columns.
      reader: statement.columns().length > 0 || sql.startsWith('pragma incremental_vacuum'),
      all: (parameters) => statement.all(parameters.map(bindable)),
      // On a full disk SQLite rolls back by itself, and the failure of a second rollback would hide why.
      run: (parameters) =>
        sql === 'rollback' && !connection.inTransaction ? NO_CHANGES : statement.run(parameters.map(bindable)),
      iterate: (parameters) => statement.iterate(parameters.map(bindable)),
    };
  };
  const database: SqliteDatabase = {
    close: () => connection.close(),
    prepare(sql) {
      // Many pragmas act, or read their value, when they are prepared.
      if (sql.startsWith('pragma')) return prepare(sql);
      if (statements.size >= CACHED_STATEMENTS) statements.clear();
      const statement = statements.get(sql) ?? prepare(sql);
      statements.set(sql, statement);
      return statement;
    },
  };
  return new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
}

/**
 * Takes a lock that the system releases when this process ends, however it ends. Undefined if another process has it.
 * Keep the result reachable: collecting it would close the file.
 */
export function takeProcessLock(path: string): object | undefined {
  const connection = new Database(path);
  try {
    // Two that race can each stop the other's first try, so both try for a moment.
    connection.exec('pragma busy_timeout = 500; begin exclusive');
    return connection;
  } catch (error) {
    if (String(error).includes('locked')) return undefined;
    throw error;
  }
}

/** libsql aborts the whole process on a type that it cannot bind, and cuts text at a NUL. */
function bindable(value: unknown): string | number | Buffer | null {
  if (typeof value === 'string') return withoutNul(value);
  if (value === null || Buffer.isBuffer(value) || (typeof value === 'number' && !Number.isNaN(value))) return value;
  throw new TypeError(`A ${typeof value} cannot be stored: ${String(value)}`);
}
