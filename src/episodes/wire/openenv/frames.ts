import { isJsonObject, type JsonObject, stringifyJson } from '../../../contract/json.ts';
import { RequestError } from '../../../environments/fault.ts';
import { readAction } from './action.ts';
import { answerRpc } from './mcp.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';
import { type StepResult, stepResultJson } from './step-result.ts';

/** A step's result, or any other reply as JSON. Undefined asks for the socket to be closed. */
type Reply = StepResult | string | undefined;

export function encode(reply: Reply): string | undefined {
  return typeof reply === 'object' ? `{"type":"observation","data":${stepResultJson(reply)}}` : reply;
}

export function answerBareRpc(request: unknown, session: Session, sessions: Sessions): Promise<string> {
  return answerRpc(request, sessions, session).then(stringifyJson);
}

export function answerFrame(frame: unknown, session: Session, sessions: Sessions): Promise<Reply> | undefined {
  if (!isJsonObject(frame)) throw new RequestError('VALIDATION_ERROR', 'A frame is {"type": "...", "data": {...}}.');
  if (frame.type === 'mcp') return answerRpc(frame.data, sessions, session).then(framed('mcp'));
  // A reset checks its own data, after it has let go of the old episode.
  requireOwnSplit(sessions.environment.serving.split, frame.type === 'reset' ? { ...frame, data: null } : frame);
  switch (frame.type) {
    case 'reset':
      return session.reset(frame.data);
    case 'step':
      return session.step(readAction(frame.data));
    case 'state':
      return session.state().then(framed('state'));
    case 'close':
      return undefined;
    default:
      throw new RequestError('UNKNOWN_TYPE', 'The type of a frame is reset, step, state, mcp or close.');
  }
}

const framed = (type: string) => (data: JsonObject) => stringifyJson({ type, data });
