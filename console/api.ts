import { addressOf, type JsonCall, notTrainplane, refusalIn, runPath, unreachable } from '../src/client/calls.ts';
import { jsonApi } from '../src/client/json-api.ts';
import { parseJson, stringifyJson } from '../src/contract/json.ts';

/** How often whatever may still change is read again. */
export const LIVE_MS = 2000;

/** How often a page asks whether its reader is still signed in, and may still see it. */
export const ACCESS_MS = 5000;

export const api = jsonApi({ json: fetchJson });

export function outputLink(runId: string, path: string): string {
  return addressOf(location.origin, runPath(runId, '/files/content'), { path }).href;
}

async function fetchJson<Reply>(method: string, path: string, { query, body }: JsonCall = {}): Promise<Reply> {
  const { origin } = location;
  const payload = body !== undefined && { body: stringifyJson(body), headers: { 'content-type': 'application/json' } };
  const lost = (error: unknown) => Promise.reject(unreachable(origin, error));
  const response = await fetch(addressOf(origin, path, query), { method, ...payload }).catch(lost);
  const text = await response.text().catch(lost);
  if (!response.ok) throw refusalIn(text, origin, response.status);
  try {
    return parseJson(text) as Reply;
  } catch {
    throw notTrainplane(origin, response.status);
  }
}
