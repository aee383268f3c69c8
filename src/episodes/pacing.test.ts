import { Readable } from 'node:stream';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { forEachPaced } from './pacing.ts';

const TIMEOUT_MS = 30_000;

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'Date'] }));
afterEach(() => void vi.useRealTimers());

/** `durationOf` is told how many are running. It gives the simulated time for all, and the longest that one took. */
async function simulate(count: number, durationOf: (running: number) => number) {
  const [started, positions] = [Date.now(), [] as number[]];
  let [running, longest, most, isOver] = [0, 0, 0, false];
  const all = forEachPaced(Readable.from(Array(count).fill('item')), TIMEOUT_MS, async (_, position) => {
    positions.push(position);
    const duration = durationOf(++running);
    [longest, most] = [Math.max(longest, duration), Math.max(most, running)];
    await new Promise((resolve) => setTimeout(resolve, duration));
    running -= 1;
  }).then(() => {
    isOver = true;
  });
  while (!isOver) await new Promise(setImmediate).then(() => isOver || vi.advanceTimersToNextTimerAsync());
  await all;
  expect([running, positions]).toEqual([0, [...Array(count).keys()]]);
  return { total: Date.now() - started, longest, most };
}

test.each([1000, 9000])('calls that only wait for %i ms double in number each round', async (duration) => {
  expect((await simulate(64 + 128 + 256 + 512, () => duration)).total).toBe(4 * duration);
});

test('calls that share two cores all meet their timeout, which they would miss if they all ran together', async () => {
  const sharing = (running: number) => 200 * Math.max(1, running / 2);
  expect(sharing(1024)).toBeGreaterThan(TIMEOUT_MS);
  expect((await simulate(1024, sharing)).longest).toBeLessThan(TIMEOUT_MS / 2);
});

test('calls that queue for a judge of 5 s all meet their timeout', async () => {
  const queueing = (running: number) => 5000 * Math.ceil(running / 32);
  expect((await simulate(512, queueing)).longest).toBeLessThan(TIMEOUT_MS);
});

test.each([1, 11_000])('calls of %i ms never run more than 64 at once', async (duration) => {
  expect((await simulate(300, () => duration)).most).toBe(64);
});
