import { randomBytes } from 'node:crypto';
import type { AddedWebhook, NewWebhook, Webhook } from '../../contract/api/webhooks.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_WEBHOOKS } from '../../contract/limits.ts';
import { audit } from '../accounts/audit.ts';
import { seal, unseal } from '../accounts/sealing.ts';
import { exclusively, now } from '../db/ordering.ts';
import type { Db } from '../db/tables.ts';
import type { WebhookRow } from '../db/webhook-tables.ts';
import type { Services } from '../services/services.ts';
import { isHostAllowed } from '../settings/allowed-hosts.ts';

/** `secret` is `whsec_` and a key in base64, as the Standard Webhooks libraries take it. */
export interface Destination {
  url: string;
  secret: string;
}

export async function addWebhook(
  { db, settings, secretKey }: Services,
  owner: string,
  { url, events }: NewWebhook,
): Promise<AddedWebhook> {
  const refusal = hostRefusal(url, (await settings.current()).allowed_hosts);
  if (refusal) throw new TrainplaneError('host_not_allowed', refusal);
  const id = randomBytes(6).toString('hex');
  const destination: Destination = { url, secret: `whsec_${randomBytes(32).toString('base64')}` };
  const row: WebhookRow = {
    id,
    owner,
    origin: new URL(url).origin,
    sealed: seal(secretKey, placeOf({ id, owner }), JSON.stringify(destination)),
    events: JSON.stringify([...new Set(events)]),
    created_at: now(),
    delivered_at: null,
    last_error: null,
    given_up: 0,
  };
  await exclusively(db, 'users', async (tx) => {
    if ((await listWebhooks(tx, owner)).length >= MAX_WEBHOOKS)
      throw new TrainplaneError(
        'quota_exceeded',
        `You may have ${MAX_WEBHOOKS} webhooks. Remove one with "tp webhook rm".`,
      );
    await tx.insertInto('webhooks').values(row).execute();
    await audit(tx, owner, { action: 'webhook', subject: id, detail: `added for ${row.origin}` });
  });
  return { ...webhookView(row, 0), secret: destination.secret };
}

export async function listWebhooks(db: Db, owner: string): Promise<Webhook[]> {
  const rows = await db
    .selectFrom('webhooks')
    .selectAll()
    .select(({ selectFrom, fn }) =>
      selectFrom('deliveries')
        .select(fn.countAll().as('count'))
        .whereRef('webhook_id', '=', 'webhooks.id')
        .as('pending'),
    )
    .where('owner', '=', owner)
    .orderBy('created_at')
    .execute();
  return rows.map((row) => webhookView(row, Number(row.pending)));
}

export async function requireWebhook(db: Db, owner: string, id: string): Promise<WebhookRow> {
  const row = await db
    .selectFrom('webhooks')
    .selectAll()
    .where((one) => one.and({ id, owner }))
    .executeTakeFirst();
  if (row) return row;
  throw new TrainplaneError('not_found', 'You have no webhook with that id. "tp webhook ls" lists yours.');
}

export function removeWebhook(db: Db, owner: string, id: string): Promise<void> {
  return db.transaction().execute(async (tx) => {
    await requireWebhook(tx, owner, id);
    await tx.deleteFrom('webhooks').where('id', '=', id).execute();
    await tx.deleteFrom('deliveries').where('webhook_id', '=', id).execute();
    await audit(tx, owner, { action: 'webhook', subject: id, detail: 'removed' });
  });
}

/** Undefined if it was stored under another key. */
export function destinationOf(secretKey: Buffer, webhook: WebhookRow): Destination | undefined {
  const text = unseal(secretKey, placeOf(webhook), webhook.sealed);
  return text === undefined ? undefined : JSON.parse(text);
}

export function hostRefusal(url: string, allowedHosts: string[]): string | undefined {
  if (isHostAllowed(url, allowedHosts)) return undefined;
  return `This deployment does not allow ${new URL(url).host}. Ask an administrator to add it to allowed_hosts in server.yaml.`;
}

function placeOf({ id, owner }: Pick<WebhookRow, 'id' | 'owner'>): string {
  return `${owner}/webhooks/${id}`;
}

function webhookView(row: WebhookRow, pending: number): Webhook {
  const { id, origin, events, created_at, delivered_at, last_error, given_up } = row;
  return { id, url: origin, events: JSON.parse(events), created_at, delivered_at, last_error, pending, given_up };
}
