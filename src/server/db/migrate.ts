import { sql } from 'kysely';
import { TrainplaneError } from '../../contract/errors.ts';
import { initial } from './migrations/001-initial.ts';
import type { Db } from './tables.ts';

/** Append only: a released migration never changes. Each is SQL that both SQLite and PostgreSQL run. */
const MIGRATIONS = [initial];

/** Brings the schema up to date, in one transaction. */
export async function migrate(db: Db): Promise<void> {
  await db.transaction().execute(async (tx) => {
    await sql`create table if not exists schema_migrations (version integer primary key, applied_at text not null)`.execute(
      tx,
    );
    const applied = (await tx.selectFrom('schema_migrations').select('version').execute()).length;
    if (applied > MIGRATIONS.length) {
      throw new TrainplaneError(
        'failed',
        `The database has schema ${applied}, and this build knows only up to ${MIGRATIONS.length}. Upgrade Trainplane.`,
      );
    }
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < applied) continue;
      for (const statement of migration.split(';')) await sql.raw(statement).execute(tx);
      await tx
        .insertInto('schema_migrations')
        .values({ version: index + 1, applied_at: new Date().toISOString() })
        .execute();
    }
  });
}
