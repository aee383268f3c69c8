import { Kysely, type SqliteDatabase, SqliteDialect } from 'kysely';
import Database from 'libsql';
import type { Db, Tables } from './tables.ts';
import { withoutNul } from './text.ts';

const CACHED_STATEMENTS = 200;
const NO_CHANGES = { changes: 0, lastInsertRowid: 0 };

export function openSqlite(path: string): Db {
  const connection = new Database(path);
  // FULL, because a runner deletes its spool once a batch is acknowledged.
  connection.exec(
    'pragma busy_timeout = 10000; pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on',
  );
  const statements = new Map<string, ReturnType<SqliteDatabase['prepare']>>();

  const prepare: SqliteDatabase['prepare'] = (sql) => {
    const statement = connection.prepare(sql);
    return {
      reader: statement.columns().length > 0,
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
function bindable(value: unknown): string | number | null {
  if (typeof value === 'string') return withoutNul(value);
  if (value === null || (typeof value === 'number' && !Number.isNaN(value))) return value;
  throw new TypeError(`A ${typeof value} cannot be stored: ${String(value)}`);
}
