import type { WebSocket } from 'ws';
import { type JsonObject, stringifyJson } from '../../../contract/json.ts';
import { asRequestError, RequestError } from '../../request-error.ts';
import { answerFrame } from './frames.ts';
import { answerRpc, rpcFailure } from './mcp.ts';
import { parseRequest } from './request.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';

/** A trainer may hold the GIL for minutes while it generates, and answers no ping meanwhile. */
export const DEFAULT_SILENCE_LIMIT_MS = 30 * 60_000;
const MAX_QUEUED_REQUESTS = 64;

export interface Connection {
  socket: WebSocket;
  /** `/ws` speaks OpenEnv's frames, and `/mcp` bare JSON-RPC. */
  route: '/ws' | '/mcp';
  query: JsonObject;
  silenceLimitMs: number;
}

/** Frames carry no request id, so each request gets exactly one reply, in order, and nothing comes unprompted. */
export function serveSocket({ socket, route, query, silenceLimitMs }: Connection, sessions: Sessions): void {
  const { session, refusal, detach } = attach(query, sessions);
  const failure = (error: RequestError) =>
    route === '/mcp' ? rpcFailure(error) : { type: 'error', data: { message: error.message, code: error.code } };

  const requests: string[] = [];
  let answering = Promise.resolve();
  let heardAt = Date.now();
  let isWaitingForReader = false;

  const answerAll = async (): Promise<void> => {
    for (let text = requests[0]; text !== undefined; requests.shift(), text = requests[0]) {
      let reply: string | undefined;
      try {
        // Said in reply and not at once, because clients lose a message that comes just before a close.
        if (refusal) throw refusal;
        const request = parseRequest(text);
        const answer = await (route === '/mcp'
          ? answerRpc(request, sessions, session)
          : answerFrame(request, session, sessions));
        reply = answer && stringifyJson(answer);
      } catch (error) {
        reply = stringifyJson(failure(asRequestError(error)));
      }
      if (reply === undefined) socket.close(1000);
      else {
        // A client that does not read its answers is given no more, so that they cannot pile up here.
        isWaitingForReader = true;
        await new Promise((resolve) => socket.send(reply, resolve));
        isWaitingForReader = false;
      }
    }
    if (socket.isPaused) socket.resume();
  };
  socket.on('message', (data) => {
    heardAt = Date.now();
    const queued = requests.push(data.toString());
    if (queued === MAX_QUEUED_REQUESTS) socket.pause();
    if (queued === 1) answering = answerAll();
  });
  for (const sign of ['ping', 'pong']) {
    socket.on(sign, () => {
      heardAt = Date.now();
    });
  }
  const isClientsTurn = () => requests.length === 0 || isWaitingForReader;
  const watch = setInterval(
    () => (isClientsTurn() && Date.now() - heardAt > silenceLimitMs ? socket.terminate() : socket.ping()),
    silenceLimitMs / 4,
  );
  // `ws` has begun to close it. Cutting it off now could lose the reason on its way.
  socket.on('error', () => {});
  socket.on('close', () => {
    clearInterval(watch);
    void answering.then(detach);
  });
}

function attach(query: JsonObject, sessions: Sessions): { session: Session; refusal?: RequestError; detach(): void } {
  const own = sessions.anonymous();
  try {
    requireOwnSplit(sessions.mix.split, query);
    if (query.session_id === undefined) return { session: own, detach: () => void own.close() };
    const session = sessions.get(query.session_id);
    if (session.isAttached) throw new RequestError('SESSION_ERROR', 'Another socket is attached to that session.');
    session.isAttached = true;
    const detach = () => {
      session.isAttached = false;
    };
    return { session, detach };
  } catch (error) {
    return { session: own, refusal: asRequestError(error), detach: () => {} };
  }
}
