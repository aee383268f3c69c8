import type { FaultRecord } from '../contract/episode.ts';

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

/** The environment could not do its part, so the episode can have no reward. */
export class EpisodeFault extends RequestError {
  readonly record: FaultRecord;
  /** The verifier was shown to work, and to fail on this reply every time. */
  readonly isUnreadable: boolean;

  /** `problem` is in our own words and reaches the policy. `detail` is the plugin's, and does not. */
  constructor(source: FaultRecord['source'], problem: string, detail?: string, isUnreadable = false) {
    super('EPISODE_FAULTED', `The ${source} failed: ${problem}. This episode has no reward; reset to start another.`);
    this.record = { source, message: problem, detail };
    this.isUnreadable = isUnreadable;
  }
}

/** A plugin's own code failed on what it was given, with no sign of an outage. */
export class PluginFailure extends EpisodeFault {
  readonly how: 'raised' | 'hung' | 'died' | 'returned';

  constructor(how: PluginFailure['how'], source: FaultRecord['source'], problem: string, detail?: string) {
    super(source, problem, detail);
    this.how = how;
  }
}

/** Whatever else goes wrong in an episode is our own fault, and no more a reward than any other. */
export function asFault(error: unknown): EpisodeFault {
  return error instanceof EpisodeFault ? error : new EpisodeFault('server', 'a bug', (error as Error).stack);
}
