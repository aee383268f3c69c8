import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { MAX_WAITING } from './limits.ts';
import { Overloaded } from './protocol.ts';
import { Queue } from './queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const taking = (seconds: number) => () => new Promise((resolve) => setTimeout(resolve, seconds * 1000, 'ran'));

test('only the wait is limited, and a task that waited too long never runs', async () => {
  const queue = new Queue(1);
  const late = vi.fn(taking(1));
  const results = Promise.allSettled([queue.run(1, taking(10)), queue.run(5, late), queue.run(11, taking(10))]);
  await vi.runAllTimersAsync();
  expect(await results).toStrictEqual([
    { status: 'fulfilled', value: 'ran' },
    { status: 'rejected', reason: new Overloaded('a request waited 5 s for its turn') },
    { status: 'fulfilled', value: 'ran' },
  ]);
  expect(late).not.toHaveBeenCalled();
});

test('a full queue refuses at once, and has room again when waiting tasks time out', async () => {
  const queue = new Queue(1);
  void Promise.allSettled(Array.from({ length: 1 + MAX_WAITING }, () => queue.run(1, taking(10))));
  await expect(queue.run(60, taking(1))).rejects.toThrow(new Overloaded('1024 requests are waiting already'));
  await vi.advanceTimersByTimeAsync(2000);
  const next = queue.run(60, taking(1));
  await vi.runAllTimersAsync();
  expect(await next).toBe('ran');
});

test('a task that fails gives up its place', async () => {
  const queue = new Queue(1);
  await expect(queue.run(1, () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
  expect(await queue.run(1, async () => 'ran')).toBe('ran');
});
