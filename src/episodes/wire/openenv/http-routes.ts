import { isJsonObject, type JsonObject } from '../../../contract/json.ts';
import { asRequestError, RequestError, type RequestErrorCode } from '../../request-error.ts';
import { readAction } from './action.ts';
import { metadataOf, openApiOf, SCHEMAS } from './documents.ts';
import { answerRpc, rpcFailure } from './mcp.ts';
import { parseRequest } from './request.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';
import { taskListingRoutes } from './task-listing.ts';

export interface HttpRequest {
  method: string;
  /** Below the secret. */
  path: string;
  query: JsonObject;
  body: string;
}

export interface HttpReply {
  status: number;
  body: unknown;
}

type Route = (request: JsonObject) => unknown;

const STATUS: Record<RequestErrorCode, number> = {
  INVALID_JSON: 400,
  UNKNOWN_TYPE: 400,
  SPLIT_FORBIDDEN: 403,
  SESSION_ERROR: 404,
  NO_EPISODE: 409,
  EPISODE_ENDED: 409,
  VALIDATION_ERROR: 422,
  EPISODE_FAULTED: 500,
  EXECUTION_ERROR: 500,
  CAPACITY_REACHED: 503,
};

export const NOT_FOUND: HttpReply = { status: 404, body: { detail: 'Not Found' } };

export function refusalOf({ code, message }: RequestError): HttpReply {
  return { status: STATUS[code], body: { detail: message, code } };
}

export function httpRouter(sessions: Sessions): (request: HttpRequest) => Promise<HttpReply> {
  const { identity, split, size, members } = sessions.mix;
  const { attempts } = members[0].environment;
  const listing = Object.entries(taskListingRoutes(sessions.mix));
  const routes: Map<string, Route> = new Map([
    ['GET /health', () => ({ status: 'healthy' })],
    ['GET /metadata', () => metadataOf(identity)],
    ['GET /schema', () => SCHEMAS],
    ['GET /openapi.json', () => openApiOf(identity, [...routes.keys(), 'POST /mcp', 'POST /batch'])],
    ['GET /list_environments', () => [identity.name]],
    ['GET /attempts', () => ({ indexes: attempts?.wanted ?? [...Array(size).keys()] })],
    ...Object.entries(sessionRoutes(sessions)),
    ...listing.map(([route, handle]): [string, Route] => [route.replace(' ', ` /${identity.name}/`), handle]),
  ]);

  return async ({ method, path, query, body }) => {
    const isRpc = method === 'POST' && path === '/mcp';
    const route = routes.get(`${method} ${path.toLowerCase()}`);
    if (!route && !isRpc) return NOT_FOUND;
    try {
      requireOwnSplit(split, query);
      const request = body.trim() ? parseRequest(body) : {};
      if (!route) return { status: 200, body: await answerRpc(request, sessions) };
      if (!isJsonObject(request)) throw new RequestError('VALIDATION_ERROR', 'The body must be a JSON object.');
      // A reset checks its own data, after it has let go of the old episode.
      if (path !== '/reset') requireOwnSplit(split, request);
      return { status: 200, body: await route({ ...query, ...request }) };
    } catch (thrown) {
      const error = asRequestError(thrown);
      if (isRpc) return { status: 200, body: rpcFailure(error) };
      const isBadListing = error.code === 'VALIDATION_ERROR' && path.lastIndexOf('/') > 0;
      return isBadListing ? { ...refusalOf(error), status: 400 } : refusalOf(error);
    }
  };
}

/** The reference server forgets an episode after each HTTP call. Ours gives it a `session_id` to go on with. */
function sessionRoutes(sessions: Sessions): Record<string, Route> {
  const sessionOf = ({ session_id: id }: JsonObject) => (id ? sessions.get(id) : sessions.anonymous());
  return {
    'POST /reset': async (request) => {
      if (!request.session_id) return sessions.start(request);
      const session = sessions.get(request.session_id);
      return { ...(await session.reset(request)), session_id: session.id };
    },
    'POST /step': async (request) => {
      const action = readAction(request.action);
      if (request.session_id || action.type === 'list_tools') return sessionOf(request).step(action);
      throw new RequestError('NO_EPISODE', 'There is no episode. POST /reset first, and pass its session_id.');
    },
    'GET /state': (request) => sessionOf(request).state(),
    'POST /close': async ({ session_id: id }) => {
      await sessions.close(sessions.get(id));
      return { session_id: id, closed: true };
    },
  };
}
