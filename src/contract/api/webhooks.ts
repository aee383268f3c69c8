import * as z from 'zod';
import { WEBHOOK_EVENTS } from '../webhook-events.ts';
import { timestamp } from './common.ts';

const events = z.array(z.enum(WEBHOOK_EVENTS));

export const newWebhook = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: 'write a URL that starts with https:// or http://' }).max(2000),
  events: events.min(1).default([...WEBHOOK_EVENTS]),
});

export const webhook = z.object({
  id: z.string(),
  url: z.string().describe('Only its scheme, host and port. The rest may be a secret'),
  events,
  created_at: timestamp,
  delivered_at: timestamp.nullable().describe('When it last took a message'),
  last_error: z.string().nullable().describe('Why the latest attempt failed, if it did'),
  pending: z.int().describe('Messages that are still to be sent'),
  given_up: z.int().describe('Messages that were never delivered'),
});
export const addedWebhook = webhook.extend({ secret: z.string().describe('Signs its messages. Shown this once') });
export const webhookTest = z.object({ delivered: z.boolean(), error: z.string().nullable() });

export type NewWebhook = z.output<typeof newWebhook>;
export type Webhook = z.output<typeof webhook>;
export type AddedWebhook = z.output<typeof addedWebhook>;
export type WebhookTest = z.output<typeof webhookTest>;
