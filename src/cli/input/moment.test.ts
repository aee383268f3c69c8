import { expect, onTestFinished, test, vi } from 'vitest';
import { moment } from './moment.ts';

test.each([
  ['2030-01-31', '2030-01-31T00:00:00.000Z'],
  ['2030-01-31 08:30', '2030-01-31T08:30:00.000Z'],
  ['2030-01-31T08:30:00+02:00', '2030-01-31T06:30:00.000Z'],
  ['30d', '2030-01-30T12:00:00.000Z'],
])('%s is %s', (text, time) => {
  vi.useFakeTimers({ now: Date.UTC(2030, 2, 1, 12) });
  onTestFinished(() => void vi.useRealTimers());
  expect(moment(text)).toBe(time);
});

test.each(['2030-02-30', '2030-13-01', '30', '01/02/2030', 'yesterday', ''])('"%s" is refused', (text) => {
  expect(() => moment(text)).toThrow('Give a date');
});
