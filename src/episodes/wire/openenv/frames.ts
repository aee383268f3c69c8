import { isJsonObject, type JsonObject } from '../../../contract/json.ts';
import { RequestError } from '../../request-error.ts';
import { readAction } from './action.ts';
import { answerRpc } from './mcp.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';

/** The frame to answer with. Undefined asks for the socket to be closed. */
export async function answerFrame(
  frame: unknown,
  session: Session,
  sessions: Sessions,
): Promise<JsonObject | undefined> {
  if (!isJsonObject(frame)) throw new RequestError('VALIDATION_ERROR', 'A frame is {"type": "...", "data": {...}}.');
  if (frame.type === 'mcp') return { type: 'mcp', data: await answerRpc(frame.data, sessions, session) };
  // A reset checks its own data, after it has let go of the old episode.
  requireOwnSplit(sessions.mix.split, frame.type === 'reset' ? { ...frame, data: null } : frame);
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
