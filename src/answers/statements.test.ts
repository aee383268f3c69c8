import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STATEMENT, statementsIn } from './statements.ts';

const PIECES = [
  ...[
    'answer',
    'Answers',
    'option',
    'CHOICE',
    'correct ',
    'best ',
    'right ',
    'final ',
    'this ',
    ' is',
    ' to ',
    ' here',
  ],
  ...[
    ' would be',
    ' ',
    ':',
    ',',
    '**',
    '# ',
    '\n',
    ' - ',
    'x',
    '答案',
    '答',
    '是',
    '【',
    '】',
    '所以',
    '正确的',
    '选',
    '选项',
  ],
];

test('looking near keywords finds just what a search of the whole text does', () => {
  const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 30, size: 'max' }).map((pieces) => pieces.join(''));
  const placed = (found: Iterable<RegExpExecArray>) => [...found].map(({ 0: words, index }) => [index, words]);
  const agrees = fc.property(texts, (text) => {
    expect(placed(statementsIn(text))).toEqual(placed(text.matchAll(new RegExp(STATEMENT.source, 'gi'))));
  });
  const examples = ['The correct option is B', '**Final answer**\n3', '正确的选项是A', '所以选B'].map(
    (one): [string] => [one],
  );
  fc.assert(agrees, { numRuns: 5000, examples });
});
