import { LRUCache } from 'lru-cache';
import { TrainplaneError } from '../../contract/errors.ts';
import type { Db } from '../db/tables.ts';
import { audit } from './audit.ts';

/** A page of the console asks again every few seconds, and would otherwise fill the audit log. */
const recentReads = new LRUCache<string, true>({ max: 10_000, ttl: 10 * 60_000 });

/** The request would have shown held-out tasks. `environment` is their `owner/name`. */
export class HeldOutRefusal extends TrainplaneError {
  readonly environment: string;

  constructor(environment: string, message: string) {
    super('forbidden', message);
    this.environment = environment;
  }
}

/** Records every refused change, and the refused reads of held-out tasks. */
export async function auditRefusal(
  db: Db,
  actor: string,
  { method, url }: { method: string; url: string },
  error: TrainplaneError,
): Promise<void> {
  const request = `${method} ${url.split('?')[0]}`;
  const detail = `${error.code}: ${error.message}`;
  if (method !== 'GET') return audit(db, actor, { action: 'refusal', subject: request, detail });
  const key = `${actor} ${request} ${error.message}`;
  if (!(error instanceof HeldOutRefusal) || recentReads.has(key)) return;
  recentReads.set(key, true);
  await audit(db, actor, { action: 'refusal', subject: error.environment, detail: `${request} ${detail}` });
}
