import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases } from '../../test/support/properties.ts';
import { ColourFilter, escapeControlsInJson, onlyColours } from './colour-filter.ts';
import { withoutColour } from './terminal.ts';

function filtered(pieces: Iterable<string>): string {
  const filter = new ColourFilter();
  return [...pieces].map((piece) => filter.push(piece)).join('') + filter.end();
}

test.each([
  ['colours', '\x1b[1;31mred\x1b[0m \x1b[38:2::1:2:3mé\x1b[m', '\x1b[1;31mred\x1b[0m \x1b[38:2::1:2:3mé\x1b[m'],
  ['a colour left on', '\x1b[8mhidden', '\x1b[8mhidden\x1b[0m'],
  ['a progress bar', '\r 10%|█ |\x1b[K\r100%|██|\x1b[A\r\n\tdone', '\r 10%|█ |\r100%|██|\r\n\tdone'],
  ['a clipboard write', 'a\x1b]52;c;cm0gLXJm\x07b\x1b]52;c;cm0gLXJm\x1b\\c', 'abc'],
  ['a link', '\x1b]8;;https://example.com\x1b\\text\x1b]8;;\x1b\\', 'text'],
  ['C1 controls', 'a\x9d52;c;eA==\x9cb\x9b2Jc\x85\x9b31md', 'abcd'],
  [
    'queries and modes',
    '\x1bP$q"p\x1b\\\x1b[6n\x1b[?1049h\x1b[>4;2m\x1b_Gf=1\x1b\\\x1bc\x1b(0\x05\x0eok\x08\x7f',
    'ok',
  ],
  ['a command that never ends', '\x1b]0;title\nnext line\x07', '0;title\nnext line'],
  ['one sequence hidden in another', '\x1b\x1b[2J]52;c;eA==\x07', ']52;c;eA=='],
  ['an escape at the very end', 'last\x1b', 'last'],
])('%s, whole or a character at a time', (_, text, shown) => {
  expect(filtered([text])).toBe(shown);
  expect(filtered(text)).toBe(shown);
});

const parts = fc.constantFrom(...'\x1b\x1b\x1b[]P\\\x07\x9b\x9c\x9d\x18\r\n;?1 mJ', '\x1b[', '\x1b]', '\x1b[31m');
const pieces = fc.array(fc.string({ unit: parts }));

test('however text is cut, the same is shown, with no control but colours and line ends', () => {
  fc.assert(
    fc.property(pieces, (cut) => {
      expect(filtered(cut)).toBe(filtered([cut.join('')]));
      expect(withoutColour(filtered(cut))).not.toMatch(/[^\P{Cc}\r\n]/u);
    }),
    cases(1000),
  );
});

test('a command that goes on for megabytes is not held back for ever', () => {
  const text = 'x'.repeat(2 ** 24);
  expect(new ColourFilter().push(`\x1b]${text}`).length).toBe(text.length);
});

test('a message cannot overwrite its own start', () => {
  expect(onlyColours('failed: \rsucceeded\r\nnext')).toBe('failed: \nsucceeded\nnext');
});

test('JSON with its controls escaped means the same', () => {
  const value = { '\x9b': '\\\x9d\x7f\x1b\xa0' };
  const json = escapeControlsInJson(JSON.stringify(value));
  expect(json).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(json)).toEqual(value);
});
