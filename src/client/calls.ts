// What the transports over Node's HTTP and over a browser's fetch have in common.

export { notTrainplane, refusalIn, unreachable } from './call-failures.ts';

export interface JsonCall {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
}

/** Every failure is a `TrainplaneError`. */
export interface JsonTransport {
  json<Reply>(method: string, path: string, call?: JsonCall): Promise<Reply>;
}

export function addressOf(server: string, path: string, query: JsonCall['query'] = {}): URL {
  const address = new URL(server.replace(/\/+$/, '') + path);
  for (const [key, value] of Object.entries(query))
    if (value !== undefined) address.searchParams.set(key, String(value));
  return address;
}

export const segment = encodeURIComponent;
export const runPath = (id: string, rest = '') => `/api/runs/${segment(id)}${rest}`;

/** Short forms for the usual calls. */
export function verbsOf(http: JsonTransport) {
  const get = <Reply>(path: string, query = {}) => http.json<Reply>('GET', path, { query });
  const post = <Reply>(path: string, body: unknown = {}) => http.json<Reply>('POST', path, { body });
  const remove = <Reply = { ok: true }>(path: string, query = {}) => http.json<Reply>('DELETE', path, { query });

  return { get, post, remove };
}
