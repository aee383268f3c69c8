import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { JudgeQueue, type Shortfall } from './queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Each run in turn sends its requests at once, to a judge that takes 5 s over each. */
async function ask(runs: Record<string, number>, concurrency: number, allowedS: number, timeoutMs?: number) {
  const [queue, began] = [new JudgeQueue(), Date.now()];
  const warnings: Record<string, Shortfall & { afterS: number }> = {};
  const answer = () => new Promise((resolve) => setTimeout(resolve, 5000));
  let late = 0;
  for (const [key, requests] of Object.entries(runs)) {
    const onShortfall = (shortfall: Shortfall) => {
      warnings[key] ??= { ...shortfall, afterS: (Date.now() - began) / 1000 };
    };
    for (let request = 0; request < requests; request++) {
      void queue.run(answer, concurrency, began + allowedS * 1000, { key, timeoutMs, onShortfall }).then(() => {
        if (Date.now() > began + allowedS * 1000) late += 1;
      });
    }
  }
  await vi.runAllTimersAsync();
  return { warnings, late };
}

test.each([8, 32])('at a concurrency of %d, the first answer brings a warning whose advice works', async (limit) => {
  const { warnings, late } = await ask({ run: 512 }, limit, 55);
  expect(warnings.run).toMatchObject({ afterS: 5, late, requests: 512, answerS: 5, neededConcurrency: 64 });
  expect(await ask({ run: 512 }, 64, 55)).toEqual({ warnings: {}, late: 0 });
  expect(await ask({ run: 512 }, limit, warnings.run?.neededS ?? 0)).toEqual({ warnings: {}, late: 0 });
});

test('a plugin is warned by its own timeout, though its request would wait longer', async () => {
  const { warnings } = await ask({ run: 512 }, 32, 110, 30_000);
  expect(warnings.run).toMatchObject({ allowedS: 30, late: 320, neededConcurrency: 128 });
});

test('a queue that only just meets its deadline brings no warning', async () => {
  expect(await ask({ run: 352 }, 32, 55)).toEqual({ warnings: {}, late: 0 });
});

test("the run that is warned is the one that will be late, though the queue is another's", async () => {
  const { warnings } = await ask({ first: 352, second: 8 }, 32, 55);
  expect(warnings).toEqual({ second: expect.objectContaining({ afterS: 5, late: 8, requests: 360 }) });
});

test('no concurrency is advised where one answer takes too long', async () => {
  const { warnings } = await ask({ run: 64 }, 32, 4);
  expect(warnings.run).toMatchObject({ neededConcurrency: undefined, neededS: 13 });
});

test('only an answer counts as served in time, and a late failure counts as late', async () => {
  const [queue, began] = [new JudgeQueue(), Date.now()];
  const served: boolean[] = [];
  const waiter = { key: 'run', onShortfall: () => {}, onServed: (isInTime: boolean) => served.push(isInTime) };
  const answer = () => new Promise((resolve) => setTimeout(resolve, 5000));
  const fail = () => Promise.reject(new Error('refused'));
  const all = Promise.allSettled([fail, answer, answer, fail].map((one) => queue.run(one, 1, began + 7000, waiter)));
  await vi.runAllTimersAsync();
  await all;
  expect(served).toEqual([true, false, false]);
});
