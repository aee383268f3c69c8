// What the transports over Node's HTTP and over a browser's fetch have in common.
import { type ErrorCode, errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';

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

export function refusalIn(body: string, server: string, status: number | undefined): TrainplaneError {
  try {
    const { error } = JSON.parse(body) as { error: { code: ErrorCode; message: string } };
    if (error.code && error.message) return new TrainplaneError(error.code, error.message);
  } catch {
    // It is a proxy's page, or another program's.
  }
  return notTrainplane(server, status);
}

export function unreachable(server: string, cause: unknown): TrainplaneError {
  const why = errnoOf(cause) ?? messageOf(cause);
  const message = `The server at ${server} cannot be reached (${why}). Check that it is running, and its address.`;
  return new TrainplaneError('server_unreachable', message, { cause });
}

export function notTrainplane(server: string, status: number | undefined): TrainplaneError {
  return unreachable(server, `something else answered, with HTTP ${status}`);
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
