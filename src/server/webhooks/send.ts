import { createHmac } from 'node:crypto';
import { isOk, reasonOf, sendRequest } from '../../client/http.ts';
import { proxyAgentFor } from '../../client/proxy.ts';
import { stringifyJson } from '../../contract/json.ts';
import { now } from '../db/ordering.ts';
import type { WebhookRow } from '../db/webhook-tables.ts';
import type { Services } from '../services/services.ts';
import type { Message } from './message.ts';
import { type Destination, destinationOf, hostRefusal } from './webhooks.ts';

export const SEND_TIMEOUT_MS = 15_000;

/** Makes one attempt, and records how it went. Gives the reason if it failed. */
export async function send(
  services: Services,
  webhook: WebhookRow,
  id: string,
  message: Message,
): Promise<string | undefined> {
  const destination = destinationOf(services.secretKey, webhook);
  const error = !destination
    ? 'It was stored under another key. Remove it, and add it again.'
    : (hostRefusal(destination.url, (await services.settings.lastGood()).allowed_hosts) ??
      (await post(destination, id, stringifyJson(message))));
  await services.db
    .updateTable('webhooks')
    .set(error ? { last_error: error } : { last_error: null, delivered_at: now() })
    .where('id', '=', webhook.id)
    .execute();
  return error;
}

/** The reply's body is never read, so a webhook cannot be used to fetch pages from an allowed host. */
async function post({ url, secret }: Destination, id: string, body: string): Promise<string | undefined> {
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  try {
    const headers = signatureHeaders(secret, id, body);
    const reply = await sendRequest(url, { method: 'POST', headers, body, signal, agent: await proxyAgentFor(url) });
    reply.on('error', () => {}).destroy();
    if (isOk(reply)) return undefined;
    const isRedirect = reply.headers.location !== undefined;
    return `It answered with HTTP ${reply.statusCode}.${isRedirect ? ' Redirects are not followed.' : ''}`;
  } catch (error) {
    return signal.aborted
      ? `It gave no answer within ${SEND_TIMEOUT_MS / 1000} s.`
      : `The connection failed: ${reasonOf(error)}.`;
  }
}

/** As the Standard Webhooks specification defines them. */
function signatureHeaders(secret: string, id: string, body: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(secret.replace('whsec_', ''), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}
