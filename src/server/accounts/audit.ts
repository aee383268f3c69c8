import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import type { AuditEntry, AuditQuery } from '../../contract/api/accounts.ts';
import type { AuditAction } from '../../contract/audit-actions.ts';
import { contains } from '../db/contains.ts';
import { nextOrdinal, now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';

const EXPIRY = { actor: 'retention', subject: 'audit log' };
/** Entries are deleted this many at a time, so that other writers get their turn. */
const EXPIRED_AT_ONCE = 5000;

interface Deed {
  action: AuditAction;
  subject: string;
  detail?: string;
}

export async function audit(db: Db, actor: string, { action, subject, detail = '' }: Deed): Promise<void> {
  const entry = { ordinal: nextOrdinal(), at: now(), actor, action, subject, detail: detail.slice(0, 2000) };
  await db.insertInto('audit_log').values(entry).execute();
}

/** Deletes the entries from before `cutoff`. One entry says so, and stays until a later one takes its place. */
export async function expireAudit(db: Db, cutoff: Date): Promise<void> {
  // An ordinal is a time in microseconds, and unlike `at` it has an index.
  const expired = db
    .selectFrom('audit_log')
    .select('ordinal')
    .where('ordinal', '<', cutoff.getTime() * 1000)
    .where((row) => row.not(row.and(EXPIRY)))
    .orderBy('ordinal');
  const detail = `entries from before ${cutoff.toISOString()}, by audit_retention`;
  while (await expired.limit(1).executeTakeFirst()) {
    await db.transaction().execute(async (tx) => {
      await tx.deleteFrom('audit_log').where('ordinal', 'in', expired.limit(EXPIRED_AT_ONCE)).execute();
      await tx
        .deleteFrom('audit_log')
        .where((row) => row.and(EXPIRY))
        .execute();
      await audit(tx, EXPIRY.actor, { action: 'delete', subject: EXPIRY.subject, detail });
    });
    await setImmediate();
  }
}

/** Release 0.2.0 recorded a revocation as a share that only takes away. */
const ACTION = sql<string>`case when action = 'share' and detail like '% -%' and detail not like '% +%' then 'unshare' else action end`;

/** The latest first. */
export function readAudit(
  db: Db,
  { actor, actor_part, action, subject, before, limit }: AuditQuery,
): Promise<AuditEntry[]> {
  let query = db
    .selectFrom('audit_log')
    .select(['ordinal', 'at', 'actor', ACTION.as('action'), 'subject', 'detail'])
    .orderBy('ordinal', 'desc')
    .limit(limit);
  if (actor) query = query.where('actor', '=', actor);
  if (actor_part) query = query.where(contains(sql.ref('actor'), actor_part));
  if (action) query = query.where(ACTION, '=', action);
  if (subject) query = query.where(contains(sql`subject || ' ' || detail`, subject));
  if (before) query = query.where('ordinal', '<', before);
  return query.execute();
}
