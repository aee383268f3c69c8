import { sql } from 'kysely';
import type pg from 'pg';
import type { Db } from '../db/tables.ts';

/** When the database restarts, every server is without its lock for a moment. */
const AWAY_AFTER_MS = 10_000;

/** Which of a deployment's servers are up. */
export interface Presence {
  /** This one's. It stays the same across restarts. */
  readonly id: string;
  /** Whether there can be others. */
  readonly hasPeers: boolean;
  /** Makes sure that the others see this one as up. While that is false, it must leave runs alone. */
  renew(): Promise<boolean>;
  isAway(id: string): Promise<boolean>;
  close(): Promise<void>;
}

export function alone(id: string): Presence {
  return { id, hasPeers: false, renew: async () => true, isAway: async () => true, close: async () => {} };
}

/**
 * A server is up while it holds an advisory lock. With a lease instead, one that had only stalled would wake up and go
 * on with a run that another had taken over.
 */
export class PostgresPresence implements Presence {
  readonly id: string;
  readonly hasPeers = true;
  readonly #db: Db;
  readonly #url: string;
  #client: pg.Client | undefined;
  #isHeld = false;
  readonly #absences = new Map<string, { since: number; seenAt: number }>();

  constructor(id: string, db: Db, url: string) {
    [this.id, this.#db, this.#url] = [id, db, url];
  }

  async renew(): Promise<boolean> {
    const { connectAlone } = await import('../db/postgres.ts');
    this.#client ??= await connectAlone(this.#url, () => {
      [this.#client, this.#isHeld] = [undefined, false];
    });
    const lock = 'select pg_try_advisory_lock(hashtextextended($1, 0)) as held';
    // Asking on that very connection is what shows that it still stands.
    const { rows } = await this.#client.query(
      this.#isHeld ? 'select true as held' : lock,
      this.#isHeld ? [] : [this.id],
    );
    this.#isHeld = rows[0].held;
    return this.#isHeld;
  }

  async isAway(id: string): Promise<boolean> {
    const free = sql<{ free: boolean }>`select pg_try_advisory_xact_lock_shared(hashtextextended(${id}, 0)) as free`;
    const [isFree, now, earlier] = [(await free.execute(this.#db)).rows[0]?.free, Date.now(), this.#absences.get(id)];
    const since = earlier && now - earlier.seenAt < AWAY_AFTER_MS ? earlier.since : now;
    if (isFree) this.#absences.set(id, { since, seenAt: now });
    else this.#absences.delete(id);
    return Boolean(isFree) && now - since >= AWAY_AFTER_MS;
  }

  async close(): Promise<void> {
    await this.#client?.end();
  }
}
