import { expect, test } from 'vitest';
import { parseJson } from '../contract/json.ts';
import { MAX_COMPONENTS } from '../contract/limits.ts';
import { readScore } from './score.ts';
import { readReply } from './verifiers/service/reply.ts';

const named = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`part${n}`, n]));

test.for<[unknown, object]>([
  [true, { reward: 1 }],
  [{ reward: 0.5, components: null }, { reward: 0.5 }],
  [{ reward: 0.5, components: {} }, { reward: 0.5 }],
  [
    { reward: 0, components: { format: true, length: -2.5 }, details: 'why' },
    { reward: 0, components: { format: 1, length: -2.5 }, details: 'why' },
  ],
  [
    { reward: 1, components: named(MAX_COMPONENTS) },
    { reward: 1, components: named(MAX_COMPONENTS) },
  ],
])('%j is a score', ([returned, score]) => {
  expect(readScore(returned)).toEqual(score);
});

test.for<[string, unknown]>([
  ['NaN, as Python writes it', parseJson('{"format": NaN}')],
  ['a number in quotes', { format: '1' }],
  ['a nested object', { format: { tags: 1 } }],
  ['a list', [1, 2]],
  ['an empty name', { '': 1 }],
  ['a long name', { ['x'.repeat(101)]: 1 }],
  ['too many names', named(MAX_COMPONENTS + 1)],
])('components with %s give no score, and cost an endpoint only its components', ([, components]) => {
  expect(readScore({ reward: 1, components })).toEqual({ problem: expect.stringContaining('its components') });
  let warnings = 0;
  expect(readReply({ reward: 1, components }, () => warnings++)).toEqual({ reward: 1 });
  expect(warnings).toBe(1);
});

test('components without a reward are no score', () => {
  expect(readScore({ components: { format: 1 } })).toHaveProperty('problem');
});
