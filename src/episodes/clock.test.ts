import { expect, onTestFinished, test, vi } from 'vitest';
import { timestamp } from './clock.ts';

test('a timestamp is what Date would write, within a second and across one', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const times = ['2030-12-31T23:59:59.007Z', '2030-12-31T23:59:59.999Z', '2031-01-01T00:00:00.000Z'];
  const stamps = times.map((time) => {
    vi.setSystemTime(time);
    return timestamp();
  });
  expect(stamps).toEqual(times);
});
