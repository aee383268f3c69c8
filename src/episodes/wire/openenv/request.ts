import { parseJson } from '../../../contract/json.ts';
import { shapeProblem } from '../../../contract/json-shape.ts';
import { RequestError } from '../../request-error.ts';

export function parseRequest(text: string): unknown {
  const problem = shapeProblem(text);
  if (problem) throw new RequestError('VALIDATION_ERROR', `The request ${problem}`);
  try {
    return parseJson(text);
  } catch {
    throw new RequestError('INVALID_JSON', 'The request is not valid JSON.');
  }
}
