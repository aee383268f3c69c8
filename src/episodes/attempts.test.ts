import { expect, test } from 'vitest';
import type { EpisodeRecord } from '../contract/episode.ts';
import { Attempts } from './attempts.ts';

test('an attempt that a crash lost is taken again, though a later one is on record', () => {
  const attempts = new Attempts(2, 3);
  attempts.inherit({ task_index: 0, attempt: 2, finished: true } as EpisodeRecord);
  expect(attempts.wanted).toEqual([0, 0, 1, 1, 1]);
  expect([0, 0, 0, 1].map((index) => attempts.take(index))).toEqual([1, 3, 4, 1]);
});
