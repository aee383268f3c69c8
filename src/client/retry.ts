import pRetry from 'p-retry';
import { TrainplaneError } from '../contract/errors.ts';

export interface RetryOptions {
  /** How long to keep trying, counted from the first failure. */
  forMs: number;
  signal?: AbortSignal;
  onFirstFailure?(error: TrainplaneError): void;
}

/** Repeats a call while the server is away or broken. A refusal is final, and is thrown at once. */
export function whileServerIsAway<Result>(call: () => Promise<Result>, options: RetryOptions): Promise<Result> {
  let deadline: number | undefined;
  return pRetry(() => call(), {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 50,
    maxTimeout: 1000,
    signal: options.signal,
    shouldRetry({ error }) {
      if (!(error instanceof TrainplaneError && ['server_unreachable', 'internal'].includes(error.code))) return false;
      if (deadline === undefined) options.onFirstFailure?.(error);
      deadline ??= Date.now() + options.forMs;
      return Date.now() <= deadline;
    },
  });
}
