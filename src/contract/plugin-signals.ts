// Registered symbols, because a plugin and its worker each bundle their own copy of these classes.
const FAULT = Symbol.for('tuneplane.Fault');
const OUTAGE = Symbol.for('tuneplane.outage');
const DONE = Symbol.for('tuneplane.Done');

/** Throw this when the environment is broken, not the model's move. The episode gets no reward. */
export class Fault extends Error {
  override name = 'Fault';
  readonly [FAULT] = true;
}

/**
 * Return this from a tool or from `respond` to end the episode and have it scored.
 *
 * @example
 * submit({ answer }) { return new Done('Submitted.', { reply: answer }); }
 */
export class Done {
  readonly [DONE] = true;
  readonly result: unknown;
  /** What the verifier reads as the final reply, in place of the policy's last text. */
  readonly reply: string | undefined;

  constructor(result: unknown = null, { reply }: { reply?: string } = {}) {
    this.result = result;
    this.reply = reply;
  }
}

export const isFault = (value: unknown): value is Fault => FAULT in Object(value);
export const isDone = (value: unknown): value is Done => DONE in Object(value);

export interface Outage {
  source: 'sandbox' | 'judge';
  detail: string;
}

const shared = globalThis as { [OUTAGE]?: Outage };

/** The error to throw for an outage. The worker learns of it too, so a plugin that catches it cannot go on to a reward. */
export function outage(source: Outage['source'], detail: string): Fault {
  shared[OUTAGE] ??= { source, detail: detail.slice(0, 4000) };
  return new Fault(`The ${source} failed: ${detail}`);
}

export function takeOutage(): Outage | undefined {
  const latest = shared[OUTAGE];
  shared[OUTAGE] = undefined;
  return latest;
}
