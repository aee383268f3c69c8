import type { Db } from './tables.ts';

let last = 0;

/** Rises with time, and with each call. It orders rows without the auto-increment that each database spells its own way. */
export function nextOrdinal(): number {
  last = Math.max(last + 1, Date.now() * 1000);
  return last;
}

export function now(): string {
  return new Date().toISOString();
}

/** Runs `work` in a transaction that no other of the same name overlaps, on any server that shares the database. */
export function exclusively<Result>(
  db: Db,
  name: 'queue' | 'users' | 'registry' | 'deployment',
  work: (tx: Db) => Promise<Result>,
): Promise<Result> {
  return db.transaction().execute(async (tx) => {
    await tx.updateTable('locks').set({ taken_at: now() }).where('name', '=', name).execute();
    return work(tx);
  });
}
