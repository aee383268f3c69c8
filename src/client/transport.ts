import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { errnoOf, TrainplaneError } from '../contract/errors.ts';
import { JSON_LINES, parseJson, stringifyJson } from '../contract/json.ts';
import { MIB } from '../contract/limits.ts';
import { notTrainplane, Obstacle, refusalIn, unreachable, uploadCutOff } from './call-failures.ts';
import { addressOf, type JsonCall, type JsonTransport } from './calls.ts';
import { isOk, readText, sendRequest, UnreadableBody } from './http.ts';

export interface Endpoint {
  url: string;
  token?: string;
  localKey?: string;
}

export interface Call extends JsonCall {
  /** A gzipped tar, sent in place of a JSON body. */
  archive?: Readable;
  /** JSON Lines, sent in place of a JSON body. */
  lines?: Buffer;
  /** The server may work on it for as long as on an upload. */
  isSlow?: boolean;
}

/** Unpacking and checking a large upload can keep a server quiet for long. */
const IDLE_TIMEOUT_MS = { upload: 3_600_000, other: 120_000 };

/** HTTP to a Trainplane server. Every failure is a `TrainplaneError`. */
export class Transport implements JsonTransport {
  readonly #endpoint: () => Endpoint;
  readonly #outwaitsObstacles: boolean;

  /**
   * `endpoint` is asked for each request, since a restarted server may have moved. With `outwaitsObstacles`, what a
   * proxy or a certificate causes is `server_unreachable`, so that the caller keeps its data and tries again.
   */
  constructor(endpoint: () => Endpoint, { outwaitsObstacles = false } = {}) {
    this.#endpoint = endpoint;
    this.#outwaitsObstacles = outwaitsObstacles;
  }

  async json<Reply>(method: string, path: string, call: Call = {}): Promise<Reply> {
    const response = await this.stream(method, path, call);
    const body = await readText(response).catch((error) => Promise.reject(unreachable(this.#endpoint().url, error)));
    try {
      return parseJson(body) as Reply;
    } catch {
      throw notTrainplane(this.#endpoint().url, response.statusCode);
    }
  }

  stream(method: string, path: string, call: Call = {}): Promise<IncomingMessage> {
    return this.#send(method, path, call).catch((error) => {
      if (!(error instanceof Obstacle && this.#outwaitsObstacles)) throw error;
      throw new Obstacle('server_unreachable', error.message, { cause: error.cause });
    });
  }

  async #send(method: string, path: string, { query, body, archive, lines, isSlow }: Call): Promise<IncomingMessage> {
    const { url, token, localKey } = this.#endpoint();
    const timeoutMs = IDLE_TIMEOUT_MS[archive || isSlow ? 'upload' : 'other'];
    const sent = archive ?? lines ?? (body === undefined ? undefined : stringifyJson(body));
    const isUpload = sent !== undefined && (typeof sent !== 'string' || sent.length > MIB);
    const response = await sendRequest(addressOf(url, path, query), {
      method,
      token,
      headers: {
        ...(localKey && { 'x-trainplane-local-key': localKey }),
        ...(lines && { 'content-type': JSON_LINES }),
        ...(archive && { 'content-type': 'application/gzip' }),
      },
      body: sent,
      connectTimeoutMs: timeoutMs,
      idleTimeoutMs: timeoutMs,
    }).catch((error) => {
      if (isUpload && ['EPIPE', 'ECONNRESET'].includes(errnoOf(error) ?? '')) throw uploadCutOff(url, error);
      if (!(error instanceof UnreadableBody)) throw unreachable(url, error);
      throw new TrainplaneError('failed', `The files could not be read: ${error.message}.`);
    });
    if (isOk(response)) return response;
    throw refusalIn(await readText(response).catch(() => ''), url, response.statusCode, response.headers.location);
  }
}
