import type { FaultRecord } from '../contract/episode.ts';

/** The environment could not do its part, so the episode can have no reward. */
export class EpisodeFault extends Error {
  readonly record: FaultRecord;
  /** The verifier was shown to work, and to fail on this reply every time. */
  readonly isUnreadable: boolean;

  /** `problem` is in our own words and reaches the policy. `detail` is the plugin's, and does not. */
  constructor(source: FaultRecord['source'], problem: string, detail?: string, isUnreadable = false) {
    super(`The ${source} failed: ${problem}. This episode has no reward; reset to start another.`);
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

/** Any other error in an episode is a bug of ours. It is a fault too, and never a reward. */
export function asFault(error: unknown): EpisodeFault {
  if (error instanceof EpisodeFault) return error;
  return new EpisodeFault('server', 'a bug', error instanceof Error ? error.stack : String(error));
}
