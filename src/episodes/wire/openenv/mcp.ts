import type { ToolError } from '../../../contract/episode.ts';
import { isJsonObject, type JsonObject } from '../../../contract/json.ts';
import { asRequestError, RequestError, type RequestErrorCode } from '../../request-error.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';

const [PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, INVALID_PARAMS, FAILED] = [-32700, -32600, -32601, -32602, -32603];

const RPC_CODE: Partial<Record<RequestErrorCode, number>> = {
  INVALID_JSON: PARSE_ERROR,
  UNKNOWN_TYPE: UNKNOWN_METHOD,
  VALIDATION_ERROR: INVALID_PARAMS,
  SESSION_ERROR: INVALID_PARAMS,
  SPLIT_FORBIDDEN: INVALID_PARAMS,
  CAPACITY_REACHED: -32000,
};

/** Answers one JSON-RPC request. `own` is the session of the socket that it came by, if any. */
export async function answerRpc(request: unknown, sessions: Sessions, own?: Session): Promise<JsonObject> {
  const { id = null, method, params } = isJsonObject(request) ? request : ({} as JsonObject);
  if (typeof method !== 'string' || !isJsonObject(params ?? {})) {
    return failure(
      id,
      INVALID_REQUEST,
      'A request is {"jsonrpc": "2.0", "id": ..., "method": "...", "params": {...}}.',
    );
  }
  try {
    requireOwnSplit(sessions.mix.split, request);
    return { jsonrpc: '2.0', id, ...(await call(method, (params ?? {}) as JsonObject, sessions, own)) };
  } catch (error) {
    return rpcFailure(asRequestError(error), id);
  }
}

export function rpcFailure({ code, message }: RequestError, id: unknown = null): JsonObject {
  return failure(id, RPC_CODE[code] ?? FAILED, `${message} (code: ${code})`, { code });
}

async function call(method: string, params: JsonObject, sessions: Sessions, own?: Session): Promise<JsonObject> {
  const named = params.session_id === undefined ? undefined : sessions.get(params.session_id);
  switch (method) {
    case 'tools/list': {
      const { tools } = named ?? own ?? sessions.mix;
      return { result: { tools: tools.map(({ input_schema, ...tool }) => ({ ...tool, inputSchema: input_schema })) } };
    }
    case 'tools/call':
      return callTool(params, named ?? own ?? sessions.anonymous());
    case 'openenv/session/create': {
      const session = sessions.create();
      session.isMcpClient = true;
      return { result: { session_id: session.id } };
    }
    case 'openenv/session/close':
      await sessions.close(sessions.get(params.session_id));
      return { result: { session_id: params.session_id, closed: true } };
    default:
      throw new RequestError('UNKNOWN_TYPE', `There is no method "${method}". Use tools/list or tools/call.`);
  }
}

async function callTool({ name, arguments: args }: JsonObject, session: Session): Promise<JsonObject> {
  if (typeof name !== 'string') throw new RequestError('VALIDATION_ERROR', 'tools/call needs the "name" of a tool.');
  const { observation, reward, done } = await session.step({ type: 'call_tool', tool_name: name, arguments: args });
  const error = observation.error as ToolError | null;
  if (!error) return { result: { ...(observation.result as JsonObject), reward, done } };
  return { error: { code: FAILED, message: error.message, data: { error_type: error.error_type, reward, done } } };
}

function failure(id: unknown, code: number, message: string, data: unknown = null): JsonObject {
  return { jsonrpc: '2.0', id, error: { code, message, data } };
}
