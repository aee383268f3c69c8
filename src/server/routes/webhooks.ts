import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { done } from '../../contract/api/common.ts';
import * as schemas from '../../contract/api/webhooks.ts';
import { now } from '../db/ordering.ts';
import { type Api, OK, route } from '../http/api.ts';
import type { Services } from '../services/services.ts';
import { testMessage } from '../webhooks/message.ts';
import { send } from '../webhooks/send.ts';
import { addWebhook, listWebhooks, removeWebhook, requireWebhook } from '../webhooks/webhooks.ts';

const params = z.object({ id: z.string() });

export function webhookRoutes(api: Api, services: Services): void {
  const { db } = services;

  api.get('/api/webhooks', route('viewer', "List the caller's webhooks", {}, z.array(schemas.webhook)), ({ user }) =>
    listWebhooks(db, user.name),
  );

  api.post(
    '/api/webhooks',
    route('operator', "Have a URL told about the caller's runs", { body: schemas.newWebhook }, schemas.addedWebhook),
    ({ user, body }) => addWebhook(services, user.name, body),
  );

  api.post(
    '/api/webhooks/:id/test',
    route('operator', 'Send a test message, once', { params }, schemas.webhookTest),
    async ({ user, params: { id } }) => {
      const webhook = await requireWebhook(db, user.name, id);
      const error = await send(services, webhook, `msg_${randomUUID()}`, testMessage(user.name, now()));
      return { delivered: !error, error: error ?? null };
    },
  );

  api.delete(
    '/api/webhooks/:id',
    route('viewer', 'Remove a webhook', { params }, done),
    async ({ user, params: { id } }) => {
      await removeWebhook(db, user.name, id);
      return OK;
    },
  );
}
