import { EnvironmentError } from '../environment-client.ts';

/** The policy's action was malformed. It reads the message, and the episode goes on. */
export class Mistake extends Error {}

/** The episode gets no reward. `cause` is what the service said. */
export function fault(message: string, cause?: unknown): EnvironmentError {
  return new EnvironmentError('EPISODE_FAULTED', cause ? `${message} Cause: ${String(cause).slice(0, 500)}` : message);
}
