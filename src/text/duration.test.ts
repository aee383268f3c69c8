import { expect, test } from 'vitest';
import { formatDuration, parseDuration, parseTimeLimit } from './duration.ts';

test('durations read as people type them', () => {
  expect(['90', '1.5h', '1h 30m', '7D', '0.2s'].map(parseDuration)).toEqual([90, 5400, 5400, 604_800, 0.2]);
  expect(['', '0', '-5m', '1:30', '5ms', '1.2.3'].map(parseDuration).filter(Boolean)).toEqual([]);
  expect(['2 hours', '30min', '24'].map(parseTimeLimit)).toEqual([7200, 1800, undefined]);
  expect([0, 59, 5400, 90_061].map(formatDuration)).toEqual(['0s', '59s', '1h30m', '1d1h']);
});
