import type { AuditEntry, AuditQuery } from '../../contract/api/accounts.ts';
import { nextOrdinal, now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';

interface Deed {
  action:
    | 'push'
    | 'share'
    | 'submit'
    | 'evaluate'
    | 'filter'
    | 'stop'
    | 'delete'
    | 'refusal'
    | 'user'
    | 'token'
    | 'secret';
  subject: string;
  detail?: string;
}

export async function audit(db: Db, actor: string, { action, subject, detail = '' }: Deed): Promise<void> {
  const entry = { ordinal: nextOrdinal(), at: now(), actor, action, subject, detail: detail.slice(0, 2000) };
  await db.insertInto('audit_log').values(entry).execute();
}

/** The latest first. */
export function readAudit(db: Db, { actor, before, limit }: AuditQuery): Promise<AuditEntry[]> {
  let query = db.selectFrom('audit_log').selectAll().orderBy('ordinal', 'desc').limit(limit);
  if (actor) query = query.where('actor', '=', actor);
  if (before) query = query.where('ordinal', '<', before);
  return query.execute();
}
