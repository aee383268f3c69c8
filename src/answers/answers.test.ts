import { describe, expect, test } from 'vitest';
import { READINGS } from '../../test/fixtures/answers/readings.ts';
import { type AnswerKind, finalAnswer, withoutReasoning } from './index.ts';

describe.each(Object.entries(READINGS) as [AnswerKind, [string, string?][]][])('the %s', (kind, cases) => {
  test.each(cases.map(([reply, answer]) => ({ reply, answer })))('of $reply is $answer', ({ reply, answer }) => {
    expect(finalAnswer(reply, kind)).toBe(answer);
  });
});

test.each([
  ['<think>a</think>b', 'b'],
  ['a</think>b', 'b'],
  ['a <think>b</think>c<think>d</think>', 'a c'],
  ['<think>a<think>b</think>c</think>d', 'd'],
  ['<think>a', undefined],
  ['<think>a</think>b<think>c', undefined],
])('%j without its reasoning is %j', (reply, visible) => {
  expect(withoutReasoning(reply)).toBe(visible);
});

test('an unknown kind of answer is refused with the known ones', () => {
  expect(() => finalAnswer('5', 'integer' as AnswerKind)).toThrow('text, number, choice, math');
});
