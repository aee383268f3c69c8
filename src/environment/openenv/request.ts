import { parseJson } from '../../contract/json.ts';
import { RequestError } from '../episodes/errors.ts';

export const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

export function parseRequest(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    throw new RequestError('INVALID_JSON', 'The request is not valid JSON.');
  }
}

/** An unforeseen error's own message could quote a task, so the client gets none of it. */
export function asRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  return new RequestError('EXECUTION_ERROR', `The episode server could not answer (${(error as Error).name}).`);
}
