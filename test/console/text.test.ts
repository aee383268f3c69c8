import temml from 'temml';
import { describe, expect, test } from 'vitest';
import { colouredParts } from '../../console/log/coloured-parts.ts';
import { findMaths } from '../../console/rollouts/text/find-maths.ts';
import { findReasoning } from '../../console/rollouts/text/find-reasoning.ts';
import { isPlainTex } from '../../console/rollouts/text/plain-tex.ts';
import { TEX_COMMANDS } from '../../console/rollouts/text/tex-commands.ts';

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
    '\\boxed{4\\tmspace+{0mu}{2, or any text}}',
    '\\genfrac{any text}{}{}{}{1}{2}',
    '4\\!\\!\\!2',
    '4\\!{}\\!{}\\!2',
    '\\begin{matrix}4\\\\[-1em]2\\end{matrix}',
    '4^{{}^{{}^{{}^{2}}}}',
    '\\cancelto{x}{y}',
    '\\begin{alignat}{999999999}x\\end{alignat}',
    `${'\\sqrt{'.repeat(13)}x${'}'.repeat(13)}`,
  ])('%s is not drawn', (tex) => expect(isPlainTex(tex)).toBe(false));

  test.each([
    '\\boxed{10,\\!000}',
    '\\left\\lfloor \\dfrac{\\sqrt[3]{x}}{2^{n_{1}}} \\right\\rfloor \\equiv 5\\% \\pmod{7}',
    '\\begin{align*}a&=\\text{b}\\\\[2pt]c&\\le d\\end{align*}',
  ])('%s is drawn', (tex) => expect(isPlainTex(tex)).toBe(true));

  test('no command that is allowed drops what follows it', () => {
    const uses = ['{1+2}{3+4}{5+6}', '[1+2]{3+4}{5+6}', '*{1+2}{3+4}{5+6}', ' [123456pt]', ' 123456'];
    const formulas = [...TEX_COMMANDS].flatMap((name) => uses.map((use) => `\\${name}${use}`)).filter(isPlainTex);
    const dropping = formulas.filter((tex) => {
      // One that is invalid comes back as its source, as in the console.
      const shown = temml
        .renderToString(tex)
        .replace(/<[^>]*>/g, '')
        .normalize('NFKC');
      return [...'123456'].some((digit) => !shown.includes(digit));
    });
    expect(dropping).toEqual([]);
  });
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

test.each([
  ['\x1b[38:5:196mFAILED\u2028ok', 'FAILED\u2028ok', '255, 0, 0'],
  ['\x1b[1;38:2::1:2:3mFAILED', 'FAILED', '1, 2, 3'],
  ['\x1b[31m\x1b[4:3mFAILED', 'FAILED', '187, 0, 0'],
  ['\x1b[>4;2mFAILED', 'FAILED', null],
  ['\x1b[é FAILED\u2028ok', '[é FAILED\u2028ok', null],
])('the log line %j keeps its text', (line, content, fg) => {
  expect(colouredParts(line)).toMatchObject([{ content, fg }]);
});
