import type { Db } from './tables.ts';

type Lock = 'queue' | 'users' | 'registry' | 'deployment';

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
export function exclusively<Result>(db: Db, name: Lock, work: (tx: Db) => Promise<Result>): Promise<Result> {
  return db.transaction().execute(async (tx) => {
    await takeLock(tx, name);
    return work(tx);
  });
}

/** The lock is held until the transaction ends. */
export async function takeLock(tx: Db, name: Lock): Promise<void> {
  await tx.updateTable('locks').set({ taken_at: now() }).where('name', '=', name).execute();
}
