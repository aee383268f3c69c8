import { expect, test } from 'vitest';
import type { EpisodeRecord } from '../contract/episode.ts';
import { UnreadReplies } from './unread-replies.ts';

function alertsOn(episodes: Partial<EpisodeRecord>[]): string[] {
  const codes: string[] = [];
  const watcher = new UnreadReplies(({ code }) => codes.push(code));
  for (const episode of episodes) watcher.observe({ status: 'scored', ...episode } as EpisodeRecord);
  return codes;
}

const everyNth = (n: number) => Array.from({ length: 1000 }, (_, index) => ({ undecided: index % n === 0 }));

test('undecided replies raise one alert if they are many, and none if they are rare', () => {
  expect(alertsOn(everyNth(20))).toEqual(['undecided']);
  expect(alertsOn(everyNth(60))).toEqual([]);
});

test('unreadable replies raise one alert', () => {
  expect(alertsOn([{}, { unreadable: true }, { unreadable: true }])).toEqual(['unreadable_reply']);
});
