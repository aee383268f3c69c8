import { expect, test } from 'vitest';
import type { Rubric } from '../../contract/rubric.ts';
import { gradingMessages } from './prompt.ts';

const call = { type: 'call_tool', tool_name: 'add', arguments: { amount: 1 }, result: 1 };
const promptFor = (step: object) =>
  gradingMessages({ criteria: [] } as unknown as Rubric, {
    task: { prompt: '?' },
    rollout: { text: '1', steps: [step] },
  });

test('a call reads the same to the judge whether or not it came in a whole turn', () => {
  const turn = { calls: 1, finish_reason: 'tool_calls', usage: { completion_tokens: 9 } };
  expect(promptFor({ ...call, id: 'call_x1', turn })).toEqual(promptFor(call));
});

test('the judge sees what the policy wrote beside its calls', () => {
  expect(promptFor({ ...call, turn: { calls: 1, text: 'I will add.' } })[1]?.content).toContain('I will add.');
});
