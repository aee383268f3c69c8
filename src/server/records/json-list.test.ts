import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asJsonList } from './json-list.ts';

const listOf = (portions: unknown[][]) =>
  text(asJsonList(Readable.from(portions.map((rows) => [...rows])), (row) => row));

test('the chunks are the JSON of all rows, however those are portioned', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.array(fc.jsonValue(), { maxLength: 2 })), async (portions) => {
      expect(await listOf(portions)).toBe(JSON.stringify(portions.flat()));
    }),
  ));

test('a field that was taken out is left out, and a long integer keeps its digits', async () => {
  const row = { details: undefined, steps: [{ result: 12345678901234567890n }] };
  expect(await listOf([[row]])).toBe('[{"steps":[{"result":12345678901234567890}]}]');
});

test('a row has left its portion before the next portion is read', async () => {
  async function* portions() {
    const rows = ['large'];
    yield rows;
    yield [`${rows.length} left`];
  }
  expect(await text(asJsonList(portions(), (row) => row))).toBe('["large","0 left"]');
});
