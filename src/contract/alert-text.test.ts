import { expect, test } from 'vitest';
import { endsFlatReward } from './alert-text.ts';

test.each([
  { flat: 0, wrong: 0, reference: 1, unsolved: [-1, 0.1, 0.5], solved: [0.9, 1] },
  { flat: 0.6, wrong: 0, reference: 1, unsolved: [0, 0.7], solved: [1] },
  { flat: -1, wrong: 0, reference: 1, unsolved: [0, 0.1], solved: [1] },
  { flat: 0, wrong: 0, reference: 10, unsolved: [1], solved: [10] },
  { flat: -1, wrong: -1, reference: 0, unsolved: [-0.9], solved: [0] },
])('too_hard at $flat, with a reference of $reference, ends only with a solved task', (one) => {
  const message = `The verifier works: a reference scores ${one.reference} and a wrong reply ${one.wrong}. The policy`;
  const ends = (reward: number) => endsFlatReward({ code: 'too_hard', message }, one.flat, reward);
  expect([...one.unsolved, ...one.solved].filter(ends)).toEqual(one.solved);
});

test('any other reward ends the other alerts about a flat reward', () => {
  const ends = (reward: number) => endsFlatReward({ code: 'flat_reward', message: '' }, 0, reward);
  expect([-1, 0, 0.1].filter(ends)).toEqual([-1, 0.1]);
});
