import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases } from '../../../test/support/properties.ts';
import { meanOf, plus } from './exact-sum.ts';

test('terms of any size that are taken out again leave no trace', () => {
  const terms = fc.array(fc.double({ noNaN: true, noDefaultInfinity: true }));
  const property = fc.property(terms, (others) => {
    const sum = [...others, 0.25, ...others.map((term) => -term), 0.5].reduce(plus, []);
    expect(meanOf(sum, 2)).toBe(0.375);
  });
  fc.assert(property, cases(200));
});

test('the mean of the largest numbers is finite', () => {
  expect(meanOf(Array(1000).fill(-Number.MAX_VALUE).reduce(plus, []), 1000) / Number.MAX_VALUE).toBeCloseTo(-1, 12);
});
