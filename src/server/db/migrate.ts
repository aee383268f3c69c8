import { sql } from 'kysely';
import { TrainplaneError } from '../../contract/errors.ts';
import { initial } from './migrations/001-initial.ts';
import { reportedBytes } from './migrations/002-reported-bytes.ts';
import { runFilters } from './migrations/003-run-filters.ts';
import { verdicts } from './migrations/004-verdicts.ts';
import { components } from './migrations/005-components.ts';
import { episodeBlocks } from './migrations/006-episode-blocks.ts';
import { mixes } from './migrations/007-mixes.ts';
import { images } from './migrations/008-images.ts';
import { generation } from './migrations/009-generation.ts';
import { sweeps } from './migrations/010-sweeps.ts';
import { signals } from './migrations/011-signals.ts';
import { groups } from './migrations/012-groups.ts';
import { removal } from './migrations/013-removal.ts';
import { signIn } from './migrations/014-sign-in.ts';
import { queue } from './migrations/015-queue.ts';
import { webhooks } from './migrations/016-webhooks.ts';
import { alertPeriods } from './migrations/017-alert-periods.ts';
import { checks } from './migrations/018-checks.ts';
import { isPostgres } from './open.ts';
import type { Db } from './tables.ts';

/** Append only: a released migration never changes. Each is SQL that both SQLite and PostgreSQL run. */
const MIGRATIONS = [
  initial,
  reportedBytes,
  runFilters,
  verdicts,
  components,
  episodeBlocks,
  mixes,
  images,
  generation,
  sweeps,
  signals,
  groups,
  removal,
  signIn,
  queue,
  webhooks,
  alertPeriods,
  checks,
];

const INSUFFICIENT_PRIVILEGE = '42501';

export const SCHEMA_VERSION = MIGRATIONS.length;

/** Brings the schema up to date, in one transaction. */
export function migrate(db: Db): Promise<void> {
  return db.transaction().execute((tx) => migrateTo(tx, SCHEMA_VERSION));
}

export async function migrateTo(tx: Db, version: number): Promise<void> {
  // Replicas may start at once, and there is no table yet to lock.
  if (isPostgres(tx)) await sql`select pg_advisory_xact_lock(hashtextextended('trainplane schema', 0))`.execute(tx);
  await sql`create table if not exists schema_migrations (version integer primary key, applied_at text not null)`
    .execute(tx)
    .catch(explainDenial);
  const applied = await schemaVersionOf(tx);
  for (const [index, migration] of MIGRATIONS.slice(0, version).entries()) {
    if (index < applied) continue;
    for (const statement of migration.split(';')) await sql.raw(statement).execute(tx);
    await tx
      .insertInto('schema_migrations')
      .values({ version: index + 1, applied_at: new Date().toISOString() })
      .execute();
  }
}

function explainDenial(error: unknown): never {
  if (Object(error).code !== INSUFFICIENT_PRIVILEGE) throw error;
  throw new TrainplaneError(
    'settings_invalid',
    'The user in the database URL may not create tables in that database. Make it the owner, with "alter database <name> owner to <user>".',
  );
}

/** Refuses one that a newer build has written. */
export async function schemaVersionOf(db: Db): Promise<number> {
  const version = (await db.selectFrom('schema_migrations').select('version').execute()).length;
  requireKnownSchema(version, 'The database');
  return version;
}

export function requireKnownSchema(version: number, subject: string): void {
  if (version <= SCHEMA_VERSION) return;
  throw new TrainplaneError(
    'failed',
    `${subject} has schema ${version}, and this build knows only up to ${SCHEMA_VERSION}. Upgrade Trainplane.`,
  );
}

/** The tables that hold data at a version, each after those that it refers to. */
export function tablesAt(version: number): string[] {
  const created = [
    ...MIGRATIONS.slice(0, version)
      .join()
      .matchAll(/create table (\w+)/g),
  ].map(([, name = '']) => name);
  return created.filter((name) => name !== 'locks');
}
