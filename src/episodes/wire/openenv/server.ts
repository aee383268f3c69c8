import { timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { type JsonObject, stringifyJson } from '../../../contract/json.ts';
import { MAX_MESSAGE_BYTES, MAX_SOCKETS } from '../../../contract/limits.ts';
import { LOOPBACK, listenAs } from '../../../isolation/listen.ts';
import type { Environment } from '../../environment.ts';
import { Mix } from '../../mix.ts';
import { RequestError } from '../../request-error.ts';
import { serveBatch } from './batch-route.ts';
import { type HttpReply, httpRouter, NOT_FOUND, refusalOf } from './http-routes.ts';
import { LimitedSocket, TOO_LARGE } from './limited-socket.ts';
import { Sessions } from './sessions.ts';
import { DEFAULT_SILENCE_LIMIT_MS, serveSocket } from './sockets.ts';

const HEADERS_TIMEOUT_MS = 60_000;

export interface Listening {
  /** How clients reach this machine; by default, by loopback. */
  host?: string;
  /** 0 takes a free one. */
  port: number;
  /** Goes in the URL's path, the one place where every OpenEnv client carries a credential. */
  secret: string | undefined;
  silenceLimitMs?: number;
  maxSockets?: number;
}

export interface OpenEnvServer {
  /** Safe to log. */
  origin: string;
  url: string;
  /** Records every open episode as abandoned. */
  close(): Promise<void>;
}

export async function serveOpenEnv(served: Environment | Mix, listening: Listening): Promise<OpenEnvServer> {
  const {
    host = LOOPBACK,
    port,
    secret,
    silenceLimitMs = DEFAULT_SILENCE_LIMIT_MS,
    maxSockets = MAX_SOCKETS,
  } = listening;
  const prefix = secret ? `/e/${secret}` : '';
  const sessions = new Sessions(served instanceof Mix ? served : new Mix([served]));
  const route = httpRouter(sessions);

  /** Undefined if the reply has been sent already. */
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<HttpReply | undefined> => {
    const target = targetOf(request, prefix);
    if (!target) return NOT_FOUND;
    if (request.method === 'POST' && target.path === '/batch') {
      return serveBatch(sessions, target.query, request, response).then(
        () => undefined,
        (error) => (error instanceof RequestError ? refusalOf(error) : Promise.reject(error)),
      );
    }
    const body = await readBody(request);
    if (body === undefined) return { status: 413, body: { detail: TOO_LARGE } };
    return route({ method: request.method ?? 'GET', ...target, body });
  };
  const timeouts = {
    // A client whose idle connection is closed just as it sends cannot know whether its step was taken.
    keepAliveTimeout: silenceLimitMs,
    // A batch is read only as fast as it is played, so the time to receive a request has no limit.
    requestTimeout: 0,
    headersTimeout: HEADERS_TIMEOUT_MS,
  };
  const server = createServer(timeouts, (request, response) => {
    answer(request, response)
      .then((reply) => {
        if (!reply) return;
        response.statusCode = reply.status;
        response.setHeader('content-type', 'application/json').end(stringifyJson(reply.body));
      })
      .catch(() => response.destroy());
  });

  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES, WebSocket: LimitedSocket });
  server.on('upgrade', (request, stream, head) => {
    const { path, query = {} } = targetOf(request, prefix) ?? {};
    if (path !== '/ws' && path !== '/mcp') return refuseUpgrade(stream, '404 Not Found');
    if (sockets.clients.size >= maxSockets)
      return refuseUpgrade(stream, '503 Service Unavailable', `${maxSockets} sockets are open. Close some first.`);
    sockets.handleUpgrade(request, stream, head, (socket) =>
      serveSocket({ socket, route: path, query, silenceLimitMs }, sessions),
    );
  });

  const origin = `http://${await listenAs(server, host, { port, backlog: 4096 })}`;
  return {
    origin,
    url: origin + prefix,
    async close() {
      sessions.shutDown();
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function refuseUpgrade(stream: Duplex, status: string, why = ''): void {
  stream
    .on('error', () => {})
    .end(`HTTP/1.1 ${status}\r\nconnection: close\r\ncontent-length: ${why.length}\r\n\r\n${why}`);
}

/** Undefined without the secret: to such a caller, nothing is here. */
function targetOf(
  { url = '', headers }: IncomingMessage,
  prefix: string,
): { path: string; query: JsonObject } | undefined {
  const [given, expected] = [Buffer.from(url.slice(0, prefix.length)), Buffer.from(prefix)];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
  // With no secret to stop them, web pages could reach the server through their visitor's browser.
  if (!prefix && headers.origin) return undefined;
  const [path = '', search] = url.slice(prefix.length).split('?');
  return { path: path.replace(/\/+/g, '/'), query: search ? Object.fromEntries(new URLSearchParams(search)) : {} };
}

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes <= MAX_MESSAGE_BYTES) chunks.push(chunk);
  }
  return bytes <= MAX_MESSAGE_BYTES ? Buffer.concat(chunks).toString() : undefined;
}
