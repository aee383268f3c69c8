import { now } from '../db/ordering.ts';
import type { Services } from '../services/services.ts';
import { deliver } from './deliver.ts';

const PASS_INTERVAL_MS = 1000;

/** Sends what is due in the outbox. Each webhook has its own turn, so a slow receiver holds up no other. */
export class Dispatcher {
  readonly #services: Services;
  readonly #onError: (error: unknown) => void;
  readonly #busy = new Map<string, Promise<void>>();
  #timer: NodeJS.Timeout | undefined;

  constructor(services: Services, onError: (error: unknown) => void) {
    this.#services = services;
    this.#onError = onError;
  }

  start(): void {
    this.#timer = setInterval(() => void this.#pass().catch(this.#onError), PASS_INTERVAL_MS);
  }

  /** Waits for the attempts that are under way, so that a message that arrives is not sent again. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    this.#timer = undefined;
    await Promise.all(this.#busy.values());
  }

  async #pass(): Promise<void> {
    for (const { webhook_id: id } of await this.#due().select('webhook_id').distinct().execute()) {
      if (!this.#timer || this.#busy.has(id)) continue;
      this.#busy.set(
        id,
        this.#sendTo(id)
          .catch(this.#onError)
          .finally(() => this.#busy.delete(id)),
      );
    }
  }

  /** A failure ends the turn. Slack takes about one message a second, and refuses the rest of a burst. */
  async #sendTo(webhookId: string): Promise<void> {
    while (this.#timer) {
      const next = await this.#due()
        .selectAll()
        .where('webhook_id', '=', webhookId)
        .orderBy('ordinal')
        .limit(1)
        .executeTakeFirst();
      if (!next || !(await deliver(this.#services, next))) return;
    }
  }

  /** A run that may be retried is told of once that is settled, which takes a moment. */
  #due() {
    const { db } = this.#services;
    const unsettled = db.selectFrom('runs').select('id').where('retry_pending', '=', 1);
    return db.selectFrom('deliveries').where('due_at', '<=', now()).where('run_id', 'not in', unsettled);
  }
}
