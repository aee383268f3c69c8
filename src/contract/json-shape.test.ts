import { expect, test } from 'vitest';
import { shapeProblem } from './json-shape.ts';
import { MAX_JSON_CONTAINERS, MAX_JSON_DEPTH } from './limits.ts';

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

test('nesting passes up to the limit, and no further', () => {
  expect(shapeProblem(nested(MAX_JSON_DEPTH))).toBeUndefined();
  expect(shapeProblem(nested(MAX_JSON_DEPTH + 1))).toContain('over 512 levels');
  expect(shapeProblem('{"a":'.repeat(MAX_JSON_DEPTH + 1))).toContain('over 512 levels');
});

test('brackets count only outside strings, however those end', () => {
  const deep = nested(2000);
  expect(shapeProblem(JSON.stringify([deep, `"${deep}`, `\\"${deep}`]))).toBeUndefined();
  expect(shapeProblem(`["\\\\", ${deep}]`)).toContain('levels');
});

test('lists and objects are counted, and values where that is asked', () => {
  expect(shapeProblem(`[${'{},'.repeat(MAX_JSON_CONTAINERS)}1]`)).toContain('2,000,000 lists and objects');
  const tokens = `[${'1,'.repeat(3_000_000)}1]`;
  expect(shapeProblem(tokens)).toBeUndefined();
  expect(shapeProblem(tokens, 1000)).toContain('over 1,000 values');
});
