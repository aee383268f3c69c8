const FIRST_LIMIT = 64;
/** Work that is quicker than this waits for nothing, so more of it at once would not end sooner. */
const WAITING_MS = 50;
/** The limit can double twice before a slowdown shows, and the work must still meet its timeout then. */
const SAFE_SHARE_OF_TIMEOUT = 1 / 8;

/**
 * Starts the work for each item in order, and resolves when all has ended. `work` must not reject.
 *
 * If a whole batch started at once, calls that share a CPU or a judge would all run into their timeouts. So only 64
 * start, and each that ends well within its timeout raises that limit by one. Calls that only wait soon all run together.
 */
export async function forEachPaced<Item>(
  items: AsyncIterable<Item>,
  timeoutMs: number,
  work: (item: Item, position: number) => Promise<void>,
): Promise<void> {
  let [limit, running, position] = [FIRST_LIMIT, 0, 0];
  let onEnded = () => {};
  const untilOneEnds = () =>
    new Promise<void>((resolve) => {
      onEnded = resolve;
    });

  for await (const item of items) {
    while (running >= limit) await untilOneEnds();
    running += 1;
    const startedAt = Date.now();
    void work(item, position++).then(() => {
      const tookMs = Date.now() - startedAt;
      if (tookMs >= WAITING_MS && tookMs <= timeoutMs * SAFE_SHARE_OF_TIMEOUT) limit += 1;
      running -= 1;
      onEnded();
    });
  }
  while (running > 0) await untilOneEnds();
}
