import { expect, test, vi } from 'vitest';
import { MAX_OPEN_EPISODES } from '../contract/limits.ts';
import { Allowance } from './allowance.ts';

test('the step that crosses the limit stops the run and is served whole, and no other is', () => {
  const stopRun = vi.fn(async () => {});
  const allowance = new Allowance(3, stopRun);
  expect([1, 1, 2].map((step) => allowance.take(step))).toEqual([true, true, true]);
  expect(stopRun).not.toHaveBeenCalled();
  expect([2, 2, 3, undefined].map((step) => allowance.take(step))).toEqual([true, true, false, false]);
  expect(stopRun).toHaveBeenCalledOnce();
});

test('a step that never ends is no way round the limit', () => {
  const allowance = new Allowance(1, async () => {});
  const served = Array.from({ length: 2 * MAX_OPEN_EPISODES }).filter(() => allowance.take(1));
  expect(served).toHaveLength(1 + MAX_OPEN_EPISODES);
});
