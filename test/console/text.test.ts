import { describe, expect, test } from 'vitest';
import { findMaths } from '../../console/rollouts/text/find-maths.ts';
import { findReasoning } from '../../console/rollouts/text/find-reasoning.ts';
import { isPlainTex } from '../../console/rollouts/text/plain-tex.ts';

describe('maths', () => {
  test.each<[string, string[]]>([
    ['So $x^2$ and \\(y\\), or $$a\nb$$ and \\[c\\].', ['x^2', 'y', 'a\nb', 'c']],
    ['It is \\boxed{\\frac{1}{2}}.', ['\\boxed{\\frac{1}{2}}']],
    ['\\begin{align*}a&=b\\end{align*}', ['\\begin{align*}a&=b\\end{align*}']],
    ['The $n$th costs $\\$5$, and $ x^2 $ more.', ['n', '\\$5', ' x^2 ']],
    ['Pay $5 for $x$.', ['x']],
    ['$5 and $6, or $5-$6, or 5$ and 6$, or \\$a\\$', []],
    ['echo $HOME/$USER $a$(b)', []],
    ['`$x$` and\n```sh\n$y$\n```\nbut $z$\n```\n$cut$', ['z']],
    ['\\boxed{open', []],
  ])('in %j', (text, formulas) => {
    const pieces = findMaths(text);
    expect(pieces.flatMap(({ tex }) => tex ?? [])).toEqual(formulas);
    expect(pieces.map(({ source }) => source).join('')).toBe(text);
  });

  test('a very long formula stays text', () => {
    const source = `$${'x'.repeat(3000)}$`;
    expect(findMaths(source)).toEqual([{ source }]);
  });

  test.each([
    '\\def\\a{\\a\\a}\\a',
    '\\textcolor{red}{x}',
    '\\href{/x}{x}',
    '\\Huge x',
    '\\rule{99em}{99em}',
    '4\\phantom{2}',
    '50% 2',
    '\\cancelto{x}{y}',
    '\\begin{alignat}{999999999}x\\end{alignat}',
    `${'\\sqrt{'.repeat(13)}x${'}'.repeat(13)}`,
  ])('%s is not drawn', (tex) => expect(isPlainTex(tex)).toBe(false));
});

test.each<[string, string[]]>([
  ['<think>a</think>\n\nb', ['reasoning a', 'said b']],
  ['a\n</think>b', ['reasoning a', 'said b']],
  ['<think>a', ['unclosed a']],
  ['<think>a</think>b\n<think>c</think>d', ['reasoning a', 'said b', 'reasoning c', 'said d']],
  ['I use <think> and </think> tags. 4', ['said I use <think> and </think> tags. 4']],
])('the reasoning in %j', (reply, passages) => {
  expect(findReasoning(reply).map(({ kind, text }) => `${kind} ${text}`)).toEqual(passages);
});
