import { messageOf } from '../contract/errors.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import { type Outage, outage } from '../contract/plugin-signals.ts';

/** The sandbox's own limit suits verl, which tries again. Waiting one's turn is better than faulting. */
const QUEUE_TIMEOUT_S = '240';

export function endpointOf(service: Outage['source']): string | undefined {
  return process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_ENDPOINT`];
}

/** Calls the run's judge or sandbox. Any failure is an outage, and so a fault, unless the sandbox refused the arguments. */
export async function callService<Reply>(service: Outage['source'], path: string, body: object): Promise<Reply> {
  const token = process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_TOKEN`];
  try {
    if (!endpointOf(service)) throw new Error('there is none here');
    const headers = {
      'content-type': 'application/json',
      authorization: `Bearer ${token}`,
      'x-queue-timeout': QUEUE_TIMEOUT_S,
    };
    const response = await fetch(endpointOf(service) + path, { method: 'POST', headers, body: stringifyJson(body) });
    const text = await response.text();
    if (service === 'sandbox' && [413, 422].includes(response.status))
      throw new RangeError(`The sandbox refused the request: ${text}`);
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${text}`);
    return parseJson(text) as Reply;
  } catch (error) {
    if (error instanceof RangeError) throw error;
    throw outage(service, messageOf(error));
  }
}
