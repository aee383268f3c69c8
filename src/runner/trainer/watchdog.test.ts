import { expect, test } from 'vitest';
import { Watchdog } from './watchdog.ts';

test('the grace starts again once a job has gone back to its own GPUs', () => {
  const watchdog = new Watchdog([2, 3], { action: 'stop', grace_s: 10 });
  const readings: [number[], number][] = [
    [[2], 0],
    [[0, 2], 1],
    [[0], 9],
    [[2, 3], 10],
    [[0], 20],
    [[0], 29],
    [[0], 30],
  ];
  const rulings = readings.map(([used, second]) => watchdog.observe(used, second * 1000)?.action ?? '-');
  expect(rulings.join(' ')).toBe('- warn - - warn - stop');
});

test('turned off, it says nothing', () => {
  expect(new Watchdog([], { action: 'off', grace_s: 1 }).observe([0], 0)).toBeUndefined();
});
