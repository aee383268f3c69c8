import { expect, test } from 'vitest';
import { toCsv } from './csv.ts';

test('text never starts a formula or a new cell, and numbers stay numbers', () => {
  expect(
    toCsv([
      ['=1+1', ' @a', '-b', 'c;=d', 'say "hi"'],
      [-1, null, Number.NEGATIVE_INFINITY],
    ]),
  ).toBe(`'=1+1,' @a,'-b,"c;=d","say ""hi"""\n-1,,-Infinity`);
});
