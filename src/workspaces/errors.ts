import type { Ending } from './provider.ts';

/** A failure of ours. The episode can have no reward. */
export class WorkspaceOutage extends Error {}

/** What was asked cannot be done, as when a file is missing. The message is for whoever asked, such as the policy. */
export class WorkspaceError extends Error {}

export type StopCause = Exclude<Ending['cause'], 'outage'>;

/** Every process of the container has ended, through no failure of ours. */
export class ContainerStopped extends Error {
  readonly reason: StopCause;

  constructor(reason: StopCause) {
    super(`The container stopped (${reason}).`);
    this.reason = reason;
  }
}
