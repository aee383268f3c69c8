import type { IncomingMessage, ServerResponse } from 'node:http';
import { JSON_LINES, type JsonObject } from '../../../contract/json.ts';
import { MIB } from '../../../contract/limits.ts';
import { answerBatch } from './batch.ts';
import type { Sessions } from './sessions.ts';

/**
 * Streams a batch's answers, several to a write. It never waits for the client to read them, since Python's client
 * reads nothing until it has sent its whole request.
 */
export async function serveBatch(
  sessions: Sessions,
  query: JsonObject,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  let unsent = '';
  const flush = () => {
    if (unsent) response.write(unsent);
    unsent = '';
  };
  response.setHeader('content-type', JSON_LINES);
  const { socket } = request;
  await answerBatch(sessions, { query, body: request, hungUp: () => socket.destroyed }, (line) => {
    if (!unsent) setImmediate(flush);
    unsent += `${line}\n`;
    if (unsent.length > MIB) flush();
  });
  flush();
  response.end();
}
