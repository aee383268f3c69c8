import type { Json, Time } from './columns.ts';

export interface WebhookRow {
  id: string;
  owner: string;
  /** The rest of the URL is sealed with the signing secret, since anyone who has a Slack URL can post to it. */
  origin: string;
  sealed: string;
  events: Json;
  created_at: Time;
  delivered_at: Time | null;
  /** Of the latest attempt, if that failed. */
  last_error: string | null;
  /** How many messages were never delivered. */
  given_up: number;
}

/** A message that is still to be sent. It says that the run ended, unless it names one of the run's alerts. */
export interface DeliveryRow {
  id: string;
  ordinal: number;
  /** No foreign key guards this, so that removing a webhook can never fail the transaction that ends a run. */
  webhook_id: string;
  run_id: string;
  alert_seq: number | null;
  attempts: number;
  created_at: Time;
  due_at: Time;
}

export interface WebhookTables {
  webhooks: WebhookRow;
  deliveries: DeliveryRow;
}
