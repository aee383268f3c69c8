import { expect, test } from 'vitest';
import type { EpisodeRecord } from './episode.ts';
import { parseEpisode, stringifyEpisode } from './spooled-episode.ts';

const said = { type: 'text', text: 'It is 3.' };
const called = { type: 'call_tool', tool_name: 'submit', arguments: {} };

test.each([
  ['It is 3.', [called, said], 1],
  ['It is 3.', [said, called], 2],
  ['named by a tool', [said], 1],
  ['', [said], 1],
  ['', [], 0],
])('the final reply %j comes back whole', (text, steps, copies) => {
  const line = stringifyEpisode({ text, steps } as EpisodeRecord);
  expect(line.split(said.text)).toHaveLength(copies + 1);
  expect(parseEpisode(line).text).toBe(text);
});
