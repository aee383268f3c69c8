import { EpisodeFault } from '../environments/fault.ts';

export type RequestErrorCode =
  | 'INVALID_JSON'
  | 'UNKNOWN_TYPE'
  | 'VALIDATION_ERROR'
  | 'SESSION_ERROR'
  | 'CAPACITY_REACHED'
  | 'SPLIT_FORBIDDEN'
  | 'NO_EPISODE'
  | 'EPISODE_ENDED'
  | 'EPISODE_FAULTED'
  | 'EXECUTION_ERROR';

/** What a client is told when its request gets no observation. The message must never quote an answer. */
export class RequestError extends Error {
  readonly code: RequestErrorCode;

  constructor(code: RequestErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** An unforeseen error's own message could quote a task, so the client gets none of it. */
export function asRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (error instanceof EpisodeFault) return new RequestError('EPISODE_FAULTED', error.message);
  return new RequestError('EXECUTION_ERROR', `The episode server could not answer (${(error as Error).name}).`);
}
