import { parseJson } from '../../../contract/json.ts';
import { shapeProblem } from '../../../contract/json-shape.ts';
import { RequestError } from '../../../environments/fault.ts';

export function parseRequest(text: string): unknown {
  const problem = shapeProblem(text);
  if (problem) throw new RequestError('VALIDATION_ERROR', `The request ${problem}`);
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
