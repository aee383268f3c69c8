import pLimit from 'p-limit';

/** Looking ahead walks the whole queue, so it is not done after every answer. */
const FORECAST_INTERVAL_MS = 1000;
/** How much each answer's time counts in the running mean. */
const WEIGHT = 0.1;
/** A judge's pace varies, so what is advised leaves this much room. */
const HEADROOM = 1.25;

/** Why some requests will miss their deadline, and two values of which either would do. */
export interface Shortfall {
  late: number;
  /** About how many were in the queue when the last of those joined it. */
  requests: number;
  answerS: number;
  allowedS: number;
  concurrency: number;
  /** Absent if a single answer takes too long for any concurrency to help. */
  neededConcurrency?: number;
  neededS: number;
}

export interface Waiter {
  /** Requests with the same key, such as one run's, are told of together. */
  key: string;
  /** How long the caller will live, if that may be less than its request says. */
  timeoutMs?: number;
  onShortfall(shortfall: Shortfall): void;
  /** It was answered in time, or its turn ended late. An early failure is neither, nor is an answer from a cache. */
  onServed?(isInTime: boolean): void;
}

interface Place {
  askedAt: number;
  deadline: number;
  waiter: Waiter | undefined;
}

/** Holds the judge's limit on concurrency. From how long answers take, it foresees who will not be served in time. */
export class JudgeQueue {
  readonly #limit = pLimit(1);
  readonly #waiting = new Set<Place>();
  #answerMs: number | undefined;
  #forecastAt = 0;

  /** `deadline` is in epoch milliseconds. The latest `concurrency` holds for all. */
  run<Answer>(ask: () => Promise<Answer>, concurrency: number, deadline: number, waiter?: Waiter): Promise<Answer> {
    const askedAt = Date.now();
    const place = { askedAt, deadline: Math.min(deadline, askedAt + (waiter?.timeoutMs ?? Infinity)), waiter };
    this.#waiting.add(place);
    this.#limit.concurrency = concurrency;
    return this.#limit(async () => {
      this.#waiting.delete(place);
      const startedAt = Date.now();
      const answer = await ask().finally(() => Date.now() > place.deadline && waiter?.onServed?.(false));
      if (Date.now() <= place.deadline) waiter?.onServed?.(true);
      const tookMs = Date.now() - startedAt;
      this.#answerMs = tookMs * WEIGHT + (this.#answerMs ?? tookMs) * (1 - WEIGHT);
      if (Date.now() - this.#forecastAt >= FORECAST_INTERVAL_MS) this.#forecast(this.#answerMs);
      return answer;
    });
  }

  #forecast(answerMs: number): void {
    const [now, { concurrency }] = [Date.now(), this.#limit];
    this.#forecastAt = now;
    const lateOnes = new Map<string, { waiter: Waiter; shortfall: Shortfall }>();
    for (const [ahead, { askedAt, deadline, waiter }] of [...this.#waiting].entries()) {
      const answeredAt = now + Math.ceil((ahead + 1) / concurrency) * answerMs;
      if (!waiter || answeredAt <= deadline) continue;
      const neededMs = answeredAt - askedAt;
      // Some that were ahead of it have been answered by now, and a higher concurrency must serve those too.
      const served = Math.max(1, Math.round((now - askedAt) / answerMs)) * concurrency;
      const requests = served + ahead + 1;
      const allowedMs = deadline - askedAt;
      const rounds = Math.max(1, Math.floor(allowedMs / (answerMs * HEADROOM)));
      const shortfall = {
        late: (lateOnes.get(waiter.key)?.shortfall.late ?? 0) + 1,
        requests,
        answerS: answerMs / 1000,
        allowedS: allowedMs / 1000,
        concurrency,
        neededConcurrency: answerMs < allowedMs ? Math.ceil(requests / rounds) : undefined,
        neededS: Math.ceil((neededMs * HEADROOM) / 1000),
      };
      lateOnes.set(waiter.key, { waiter, shortfall });
    }
    for (const { waiter, shortfall } of lateOnes.values()) waiter.onShortfall(shortfall);
  }
}
