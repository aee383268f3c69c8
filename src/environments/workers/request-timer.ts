/** Ends a request at the plugin's timeout or the client's deadline. `onExpiry` is told which, for its message. */
export class RequestTimer {
  readonly #timeoutMs: number;
  readonly #deadline: number;
  readonly #onExpiry: (limit: string) => void;
  #timeoutAt: number;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(timeoutMs: number, deadline: number, onExpiry: (limit: string) => void) {
    this.#timeoutMs = timeoutMs;
    this.#deadline = deadline;
    this.#onExpiry = onExpiry;
    this.#timeoutAt = Date.now() + timeoutMs;
    this.#arm();
  }

  /**
   * Time in the workspace is not the plugin's. If it counted, the policy could turn a 0 into a fault by making its
   * code hang there. The deadline still holds.
   */
  async pausedFor(work: () => Promise<void>): Promise<void> {
    const leftMs = this.#timeoutAt - Date.now();
    this.#timeoutAt = Number.POSITIVE_INFINITY;
    this.#arm();
    await work();
    this.#timeoutAt = Date.now() + leftMs;
    this.#arm();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #arm(): void {
    clearTimeout(this.#timer);
    const endsAt = Math.min(this.#timeoutAt, this.#deadline);
    if (this.#isStopped || endsAt === Number.POSITIVE_INFINITY) return;
    const limit = endsAt < this.#timeoutAt ? "the client's reply_timeout_s" : `its ${this.#timeoutMs / 1000} s timeout`;
    this.#timer = setTimeout(() => this.#onExpiry(limit), endsAt - Date.now());
  }
}
