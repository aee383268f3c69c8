import { expect, test } from 'vitest';
import { differInValue } from './estimate.ts';

const tex = String.raw;

test.each([
  [tex`7\pi`, '7'],
  [tex`\frac{\sqrt{2}}{2}`, tex`\frac{\sqrt{3}}{2}`],
  ['2x^2 - 3x + 1', '(2x - 1)(x + 1)'],
  ['-x^2', '(-x)^2'],
  ['a + 2b', '2a + b'],
])('%s and %s are shown to differ', (first, second) => {
  expect(differInValue(first, second)).toBe(true);
});

test.each([
  ['2x^2 - 3x + 1', '(2x - 1)(x - 1)'],
  [tex`\frac{1}{\sqrt{2}}`, '0.707107'],
  [tex`1\frac{1}{2}\pi`, tex`\frac{3\pi}{2}`],
  [tex`\frac{x}{2}`, '1/2x'],
  ['x^10', 'x^{10}'],
  ['I^2', '-1'],
  [tex`e^{\ln 2}`, '2'],
  [tex`\sin^{0} x + 1`, '2'],
  ['10^{20} + 1 - 10^{20}', '1'],
  [tex`\sqrt[3]{8}`, '2'],
  ['3!', '6'],
  ['x = 2', '2'],
  ['2, 2', '2'],
  [tex`2 \cdot -3`, '-6'],
  ['8 +', '8'],
])('%s and %s are left to math-verify', (first, second) => {
  expect(differInValue(first, second)).toBe(false);
});
