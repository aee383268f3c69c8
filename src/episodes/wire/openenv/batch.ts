// `POST /batch` takes many sessions' requests as JSON lines, and answers each on a line as soon as it can. It is ours,
// and not OpenEnv's. A request for each episode would cost a Python trainer more than the episode itself does.

import type { Readable } from 'node:stream';
import { isJsonObject, type JsonObject, stringifyJson } from '../../../contract/json.ts';
import { MAX_MESSAGE_BYTES } from '../../../contract/limits.ts';
import { limitedLines } from '../../../files/lines.ts';
import type { Member } from '../../mix.ts';
import { forEachPaced } from '../../pacing.ts';
import { asRequestError, RequestError } from '../../request-error.ts';
import { readAction } from './action.ts';
import { TOO_LARGE } from './limited-socket.ts';
import { parseRequest } from './request.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';
import { requireOwnSplit } from './split-guard.ts';
import type { StepResult } from './step-result.ts';

const SHAPES =
  'A line of a batch is {"reset": {...}}, {"session_id": "...", "action": {...}} or {"session_id": "...", "close": true}.';

export interface BatchRequest {
  query: JsonObject;
  body: Readable;
  /** Whether the client has gone. */
  hungUp(): boolean;
}

/** Throws if the batch is refused as a whole. Otherwise each line gets one answer, which `send` is given as a JSON line. */
export async function answerBatch(
  sessions: Sessions,
  { query, body, hungUp }: BatchRequest,
  send: (line: string) => void,
): Promise<void> {
  const { split, members } = sessions.mix;
  requireOwnSplit(split, query);
  const together = readCount(query.together);
  const room = sessions.episodes.reserve(together);
  const opened: Session[] = [];

  const answer = async (line: string | undefined): Promise<JsonObject> => {
    if (line === undefined) throw new RequestError('VALIDATION_ERROR', TOO_LARGE);
    const request = parseRequest(line);
    if (!isJsonObject(request)) throw new RequestError('VALIDATION_ERROR', SHAPES);
    requireOwnSplit(split, request);
    if (request.action !== undefined) return step(sessions, request);
    if (request.reset !== undefined) {
      room.release(1);
      const result = await sessions.start(request.reset, together > 0);
      opened.push(sessions.get(result.session_id));
      return { ...compact(sessions, result), session_id: result.session_id };
    }
    if (request.close !== true) throw new RequestError('VALIDATION_ERROR', SHAPES);
    await sessions.close(sessions.get(request.session_id));
    return { closed: true };
  };

  const timeoutMs = Math.min(...members.map(shortestTimeoutMs));
  await forEachPaced(limitedLines(body, MAX_MESSAGE_BYTES), timeoutMs, async (line, at) => {
    try {
      send(stringifyJson({ at, ...(await answer(line)) }));
    } catch (thrown) {
      const { code, message } = asRequestError(thrown);
      send(stringifyJson({ at, code, detail: message }));
    }
  }).finally(() => {
    room.release(together);
    // The client may never have read these sessions' ids, and their episodes would take the room of its next try.
    if (together > 0 && hungUp()) for (const session of opened) void sessions.close(session);
  });
}

function shortestTimeoutMs({ environment: { serving, traits } }: Member): number {
  return 1000 * Math.min(serving.timeouts.verify, traits.hasTools ? serving.timeouts.tool : Infinity);
}

/** The session ends with its episode, which spares the client a request. */
async function step(sessions: Sessions, request: JsonObject): Promise<JsonObject> {
  const action = readAction(request.action);
  const session = sessions.get(request.session_id);
  try {
    const result = await session.step(action);
    const mustFinish = request.finish === true && !result.done;
    return compact(sessions, mustFinish ? await session.step({ type: 'finish' }) : result);
  } finally {
    if (!session.hasOpenEpisode) void sessions.close(session);
  }
}

/** Leaves out what repeats: the copies for OpenEnv's clients, the prompt as text, and the tools that every task has. */
function compact({ mix }: Sessions, result: StepResult): JsonObject {
  const observation = result.metadata ?? result.observation;
  const tools = observation.tools === mix.tools ? undefined : observation.tools;
  return { observation: { ...observation, prompt: undefined, tools }, reward: result.reward, done: result.done };
}

function readCount(together: unknown = '0'): number {
  if (/^\d{1,9}$/.test(String(together))) return Number(together);
  throw new RequestError('VALIDATION_ERROR', '"together" is the number of resets in the batch, as in ?together=512.');
}
