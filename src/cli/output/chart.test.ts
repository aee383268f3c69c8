import { expect, test } from 'vitest';
import { chart } from './chart.ts';

test('one spike and one NaN among 10,000 points both show', () => {
  const points = Array.from({ length: 10_000 }, (_, step) => ({
    step,
    value: step === 5000 ? 9 : step === 9999 ? ('NaN' as const) : 1,
  }));
  const lines = chart(points, 34).split('\n');
  expect(lines[0]).toBe(`        NaN │${' '.repeat(20)}×`);
  expect(lines[1]).toBe(`          9 │${' '.repeat(10)}•`);
  expect(lines.at(-3)).toBe(`          1 │${'•'.repeat(21)}`);
  expect(lines.at(-1)?.trim().split(/ +/)).toEqual(['0', '9999']);
});
