import type { WebSocket } from 'ws';
import { isJsonObject, type JsonObject, stringifyJson } from '../../contract/json.ts';
import { RequestError } from '../episodes/errors.ts';
import { readAction } from './action.ts';
import { answerRpc, rpcFailure } from './mcp.ts';
import { asRequestError, parseRequest } from './request.ts';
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

  const answer = async (text: string): Promise<void> => {
    let reply: JsonObject | undefined;
    try {
      // Said in reply and not at once, because clients lose a message that comes just before a close.
      if (refusal) throw refusal;
      const request = parseRequest(text);
      reply = await (route === '/mcp'
        ? answerRpc(request, sessions, session)
        : answerFrame(request, session, sessions));
    } catch (error) {
      reply = failure(asRequestError(error));
    }
    if (reply) socket.send(stringifyJson(reply));
    else socket.close(1000);
  };

  let turn = Promise.resolve();
  let queued = 0;
  let heardAt = Date.now();
  socket.on('message', (data) => {
    heardAt = Date.now();
    if (++queued === MAX_QUEUED_REQUESTS) socket.pause();
    turn = turn.then(async () => {
      await answer(String(data));
      if (--queued === 0 && socket.isPaused) socket.resume();
    });
  });
  for (const sign of ['ping', 'pong']) {
    socket.on(sign, () => {
      heardAt = Date.now();
    });
  }
  const watch = setInterval(
    () => (queued === 0 && Date.now() - heardAt > silenceLimitMs ? socket.terminate() : socket.ping()),
    silenceLimitMs / 4,
  );
  // `ws` has begun to close it. Cutting it off now could lose the reason on its way.
  socket.on('error', () => {});
  socket.on('close', () => {
    clearInterval(watch);
    void turn.then(detach);
  });
}

function attach(query: JsonObject, sessions: Sessions): { session: Session; refusal?: RequestError; detach(): void } {
  const own = sessions.anonymous();
  try {
    requireOwnSplit(sessions.environment.serving.split, query);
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

/** Undefined asks for the socket to be closed. */
async function answerFrame(frame: unknown, session: Session, sessions: Sessions): Promise<JsonObject | undefined> {
  if (!isJsonObject(frame)) throw new RequestError('VALIDATION_ERROR', 'A frame is {"type": "...", "data": {...}}.');
  if (frame.type === 'mcp') return { type: 'mcp', data: await answerRpc(frame.data, sessions, session) };
  // A reset checks its own data, after it has let go of the old episode.
  requireOwnSplit(sessions.environment.serving.split, frame.type === 'reset' ? { ...frame, data: null } : frame);
  switch (frame.type) {
    case 'reset':
      return { type: 'observation', data: await session.reset(frame.data) };
    case 'step':
      return { type: 'observation', data: await session.step(readAction(frame.data)) };
    case 'state':
      return { type: 'state', data: await session.state() };
    case 'close':
      return undefined;
    default:
      throw new RequestError('UNKNOWN_TYPE', 'The type of a frame is reset, step, state, mcp or close.');
  }
}
