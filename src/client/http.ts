// The one way that the clients and the SDK make an HTTP request. It follows no redirect, since a redirect could carry
// a task and its answer to a host that nobody allowed. It uses node:http, because fetch takes five times as long to load.
import { type Agent, type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { errnoOf, messageOf } from '../contract/errors.ts';

export interface HttpRequest {
  method: string;
  token?: string;
  headers?: Record<string, string>;
  /** It is sent as JSON, unless `headers` give another content type. */
  body?: string | Buffer | Readable;
  agent?: Agent;
  /** Ends the request, and the reading of its reply. */
  signal?: AbortSignal;
  /** The longest wait for a connection. */
  connectTimeoutMs?: number;
  /** The longest that the other side may be silent. Without it, only `signal` limits the wait. */
  idleTimeoutMs?: number;
}

const CONNECT_TIMEOUT_MS = 10_000;

/** The stream that was to be sent failed. The cause is that stream's error. */
export class UnreadableBody extends Error {}

export class ReplyTooLarge extends Error {}

/** Resolves once the reply's headers have come, whatever its status. The caller must read the reply. */
export async function sendRequest(address: string | URL, options: HttpRequest): Promise<IncomingMessage> {
  const { method, body, agent, signal, connectTimeoutMs = CONNECT_TIMEOUT_MS, idleTimeoutMs } = options;
  const url = new URL(address);
  const open = url.protocol === 'https:' ? (await import('node:https')).request : httpRequest;
  return new Promise((resolve, reject) => {
    const request = open(url, { method, headers: headersOf(options), agent, signal, timeout: idleTimeoutMs }, resolve);
    request.on('error', reject);
    // A request that still waits for a proxy's tunnel has no socket, and so emits no error when it is aborted.
    const giveUp = () => request.socket || reject(signal?.reason);
    signal?.addEventListener('abort', giveUp, { once: true });
    request.on('close', () => signal?.removeEventListener('abort', giveUp));
    if (idleTimeoutMs) request.on('timeout', () => request.destroy(new Error('it does not answer')));
    limitConnecting(request, connectTimeoutMs);
    if (!(body instanceof Readable)) return void request.end(body);
    // A refusal can come before the upload is through.
    request.on('response', (early) => early.on('end', () => request.writableEnded || request.destroy()));
    body.pipe(request);
    body.on('error', (cause) => {
      reject(new UnreadableBody(messageOf(cause), { cause }));
      request.destroy();
    });
  });
}

/** Makes a request, and reads its whole reply as text. */
export async function requestText(
  url: string | URL,
  { maxBytes, ...options }: HttpRequest & { maxBytes?: number },
): Promise<{ ok: boolean; status: number; headers: IncomingMessage['headers']; text: string }> {
  const reply = await sendRequest(url, options);
  const text = await readText(reply, maxBytes);
  // A reply that declares no length looks whole when the signal cuts it off.
  options.signal?.throwIfAborted();
  return { ok: isOk(reply), status: reply.statusCode ?? 0, headers: reply.headers, text };
}

export async function readText(reply: IncomingMessage, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  const decoder = new TextDecoder();
  let text = '';
  let bytes = 0;
  for await (const chunk of reply) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new ReplyTooLarge();
    text += decoder.decode(chunk, { stream: true });
  }
  return text + decoder.decode();
}

export function isOk({ statusCode = 0 }: IncomingMessage): boolean {
  return statusCode >= 200 && statusCode < 300;
}

/** Why a request failed. If a host has several addresses, the error has a code and no message. */
export function reasonOf(error: unknown): string {
  return messageOf(error) || (errnoOf(error) ?? 'the connection failed');
}

function headersOf({ token, headers, body }: HttpRequest): Record<string, string> {
  return {
    // Some firewalls refuse a request that lacks these. They are the values that fetch sends.
    accept: '*/*',
    'user-agent': 'node',
    'accept-encoding': 'identity',
    ...(body !== undefined && { 'content-type': 'application/json' }),
    // A key that was read from a file often ends with a newline.
    ...(token && { authorization: `Bearer ${token.trimEnd()}` }),
    ...headers,
  };
}

function limitConnecting(request: ClientRequest, timeoutMs: number): void {
  request.once('socket', (socket) => {
    if (!socket.connecting) return;
    const timer = setTimeout(() => request.destroy(new Error('it does not answer')), timeoutMs);
    const cancel = () => clearTimeout(timer);
    socket.once('connect', cancel).once('close', cancel);
  });
}
