import { request as httpRequest, type IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import { JSON_LINES, parseJson, stringifyJson } from '../contract/json.ts';
import { addressOf, type JsonCall, type JsonTransport, notTrainplane, refusalIn, unreachable } from './calls.ts';

export interface Endpoint {
  url: string;
  token?: string;
  localKey?: string;
}

export interface Call extends JsonCall {
  /** A gzipped tar, sent in place of a JSON body. */
  archive?: Readable;
  /** JSON Lines, likewise. */
  lines?: Buffer;
}

/** Unpacking and checking a large upload can keep a server quiet for long. */
const SILENCE_LIMIT_MS = { upload: 3_600_000, other: 120_000 };

/** HTTP to a Trainplane server. Every failure is a `TrainplaneError`. It is not `fetch`, which is slow to load. */
export class Transport implements JsonTransport {
  readonly #endpoint: () => Endpoint;

  /** `endpoint` is asked for each request, since a restarted server may have moved. */
  constructor(endpoint: () => Endpoint) {
    this.#endpoint = endpoint;
  }

  async json<Reply>(method: string, path: string, call: Call = {}): Promise<Reply> {
    const response = await this.stream(method, path, call);
    const body = await text(response).catch((error) => Promise.reject(unreachable(this.#endpoint().url, error)));
    try {
      return parseJson(body) as Reply;
    } catch {
      throw notTrainplane(this.#endpoint().url, response.statusCode);
    }
  }

  async stream(method: string, path: string, { query, body, archive, lines }: Call = {}): Promise<IncomingMessage> {
    const { url, token, localKey } = this.#endpoint();
    const target = addressOf(url, path, query);
    const payload = body === undefined ? lines : stringifyJson(body);
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(localKey && { 'x-trainplane-local-key': localKey }),
      ...(payload && { 'content-type': lines ? JSON_LINES : 'application/json' }),
      ...(archive && { 'content-type': 'application/gzip' }),
    };
    const send = target.protocol === 'https:' ? (await import('node:https')).request : httpRequest;

    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = send(
        target,
        { method, headers, timeout: SILENCE_LIMIT_MS[archive ? 'upload' : 'other'] },
        resolve,
      );
      request.on('timeout', () => request.destroy(new Error('it does not answer')));
      request.on('error', (error) => reject(unreachable(url, error)));
      if (!archive) return void request.end(payload);
      // A refusal can come before the upload is through.
      request.on('response', (early) => early.on('end', () => request.writableEnded || request.destroy()));
      archive.pipe(request);
      archive.on('error', (error) => {
        reject(new TrainplaneError('failed', `The files could not be read: ${messageOf(error)}.`));
        request.destroy();
      });
    });
    if (response.statusCode && response.statusCode < 300) return response;
    throw refusalIn(await text(response).catch(() => ''), url, response.statusCode);
  }
}
