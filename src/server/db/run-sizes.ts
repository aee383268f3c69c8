import type { RunSizes } from './registry-tables.ts';
import type { Db } from './tables.ts';

/** Only what measures and sums runs knows of these columns. */
export function withRunSizes(db: Db) {
  return db.withTables<{ runs: RunSizes }>();
}
