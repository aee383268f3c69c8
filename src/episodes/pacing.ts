const FIRST_LIMIT = 64;
/** Work that is quicker than this waits for nothing, so more of it at once would not end sooner. */
const WAITING_MS = 50;
/** Work that has slowed down by less than this has not had to share anything. */
const STEADY = 1.25;

/**
 * Starts the work for each item in order, and settles when all that it started has ended. `work` must not reject.
 *
 * If a whole batch started at once, calls that share a CPU or a judge would all run into their timeouts. So only 64
 * start, and each that ends with time to spare raises that limit by one, which doubles it in each round.
 */
export async function forEachPaced<Item>(
  items: AsyncIterable<Item>,
  timeoutMs: number,
  work: (item: Item, position: number) => Promise<void>,
): Promise<void> {
  let [limit, running, position, quickestMs] = [FIRST_LIMIT, 0, 0, Number.POSITIVE_INFINITY];
  let onEnded = () => {};
  const untilOneEnds = () =>
    new Promise<void>((resolve) => {
      onEnded = resolve;
    });
  const ended = (tookMs: number) => {
    if (tookMs >= WAITING_MS) {
      quickestMs = Math.min(quickestMs, tookMs);
      // Twice as many may take twice as long. Work that is slowing down already needs a wider margin.
      if (tookMs <= timeoutMs / (tookMs <= STEADY * quickestMs ? 3 : 8)) limit += 1;
    }
    running -= 1;
    onEnded();
  };

  try {
    for await (const item of items) {
      while (running >= limit) await untilOneEnds();
      running += 1;
      const startedAt = Date.now();
      void work(item, position++).then(() => ended(Date.now() - startedAt));
    }
  } finally {
    while (running > 0) await untilOneEnds();
  }
}
