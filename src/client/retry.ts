import { setTimeout as sleep } from 'node:timers/promises';
import { TrainplaneError } from '../contract/errors.ts';

export interface Patience {
  forMs: number;
  signal?: AbortSignal;
  onFirstFailure?(error: TrainplaneError): void;
}

/** Repeats a call while the server is away or broken. A refusal is final, and is thrown at once. */
export async function whileServerIsAway<Result>(call: () => Promise<Result>, patience: Patience): Promise<Result> {
  let deadline: number | undefined;
  for (let pauseMs = 50; ; pauseMs = Math.min(pauseMs * 2, 1000)) {
    try {
      return await call();
    } catch (error) {
      const mayPass = error instanceof TrainplaneError && ['server_unreachable', 'internal'].includes(error.code);
      if (!mayPass || Date.now() > (deadline ?? Number.POSITIVE_INFINITY)) throw error;
      if (deadline === undefined) patience.onFirstFailure?.(error);
      deadline ??= Date.now() + patience.forMs;
      await sleep(pauseMs, undefined, { signal: patience.signal });
    }
  }
}
