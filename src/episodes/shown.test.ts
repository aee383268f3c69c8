import { expect, test } from 'vitest';
import type { EpisodeRecord, Step } from '../contract/episode.ts';
import { parseJson } from '../contract/json.ts';
import { MAX_RECORD_BYTES } from '../contract/limits.ts';
import { parseEpisode } from '../contract/spooled-episode.ts';
import { spelt, stepsAsShown } from './conversation.ts';
import { Shown } from './shown.ts';
import { storable } from './storable.ts';

const stored = (parts: Partial<EpisodeRecord>) => parseEpisode(storable({ text: '', ...parts } as EpisodeRecord));
const tool = (name: string) => ({ name, description: '', input_schema: {} });

test.for<[string, 'nothing' | 'a mark' | 'a copy']>([
  ['{"a":[1,2]}', 'nothing'],
  ['{"a, b": ["c:d\\", e\\\\", {}, [], null], "big": 123456789012345678901234567890}', 'a mark'],
  ['[1, 2,3]', 'a copy'],
  ['[1, 2] ', 'a copy'],
  ['{"sum": 3.0}', 'a copy'],
  ['{"2": 0, "1": 0}', 'a copy'],
  ['[NaN, 1e-07]', 'a copy'],
])('the result %s is given back as it was read, and costs %s', ([display, cost]) => {
  const steps: Step[] = [{ type: 'call_tool', tool_name: 'f', arguments: {}, result: parseJson(display) }];
  const shown = new Shown(true);
  shown.noteResults(steps, 0, [display]);
  expect(shown.displays?.[0]).toBe({ nothing: undefined, 'a mark': true, 'a copy': display }[cost]);
  expect(spelt(Object(stepsAsShown(stored({ steps, displays: shown.displays }))[0]).result)).toBe(display);
});

test.for<[string[][], string[], true?]>([
  [[['a'], ['a']], ['a']],
  [[[], []], []],
  [[[], ['a']], ['a'], true],
  [[['a', 'b'], ['b']], ['a', 'b'], true],
])('turns that offer %j have the tools %j', ([turns, all, changed]) => {
  const shown = new Shown(true);
  for (const names of turns) shown.noteTools(names.map(tool));
  expect([shown.tools, shown.toolsChanged]).toEqual([all.map(tool), changed]);
});

test('reasoning that is too large to store leaves a mark, and the steps', () => {
  const steps: Step[] = [{ type: 'text', text: '' }];
  const episode = stored({ steps, reasoning: { 0: 'x'.repeat(MAX_RECORD_BYTES) } });
  expect(episode).toEqual({ text: '', steps, abridged: true });
});
