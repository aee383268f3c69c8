import { messageOf } from '../contract/errors.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import { type Outage, outage } from '../contract/plugin-signals.ts';

export function endpointOf(service: Outage['source']): string | undefined {
  return process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_ENDPOINT`];
}

/** Calls the run's judge or sandbox. Any failure is an outage, and so a fault. */
export async function callService<Reply>(service: Outage['source'], path: string, body: object): Promise<Reply> {
  const token = process.env[`TUNEPLANE_JOB_${service.toUpperCase()}_TOKEN`];
  try {
    if (!endpointOf(service)) throw new Error('this deployment has none');
    const headers = { 'content-type': 'application/json', authorization: `Bearer ${token}` };
    const response = await fetch(endpointOf(service) + path, { method: 'POST', headers, body: stringifyJson(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${text}`);
    return parseJson(text) as Reply;
  } catch (error) {
    throw outage(service, messageOf(error));
  }
}
