import { reasonOf, requestText } from '../client/http.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import { type Outage, outage } from '../contract/plugin-signals.ts';

/** The sandbox's default is short, to suit verl, which retries. A caller here would fault instead, so it waits longer. */
const QUEUE_TIMEOUT_S = '240';

export const IDLE_TIMEOUT_MS = 300_000;

export function endpointOf(service: Outage['source']): string | undefined {
  return process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_ENDPOINT`];
}

/** Calls the run's judge or sandbox. Any failure is an outage, and so a fault, unless the sandbox refused the arguments. */
export async function callService<Reply>(service: Outage['source'], path: string, body: object): Promise<Reply> {
  const token = process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_TOKEN`];
  try {
    if (!endpointOf(service)) throw new Error('there is none here');
    const { ok, status, text } = await requestText(endpointOf(service) + path, {
      method: 'POST',
      token,
      headers: { 'x-queue-timeout': QUEUE_TIMEOUT_S },
      body: stringifyJson(body),
      idleTimeoutMs: IDLE_TIMEOUT_MS,
    });
    if (service === 'sandbox' && [413, 422].includes(status))
      throw new RangeError(`The sandbox refused the request: ${text}`);
    if (!ok) throw new Error(`HTTP ${status}: ${text}`);
    return parseJson(text) as Reply;
  } catch (error) {
    if (error instanceof RangeError) throw error;
    throw outage(service, reasonOf(error));
  }
}
