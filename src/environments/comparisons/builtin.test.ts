import { describe, expect, test } from 'vitest';
import type { AnswerVerifier } from '../../contract/plugin-entry.ts';
import { judge } from './builtin.ts';

type Case = [answer: unknown, right: string[], wrong: string[]];
const tex = String.raw;

const CASES: Record<AnswerVerifier, Case[]> = {
  'builtin:number': [
    [
      18,
      ['18', 'So 9 * 2 = 18.', '$18.00', '１８', '1.8e1', '36/2', '18 m²', '答案是18'],
      ['', 'eighteen', '18 or 19', '-18', '180', '1.8'],
    ],
    [
      'She makes 9 * 2 = <<9*2=18>>18.\n#### 18',
      [
        tex`\boxed{18} for 3 days`,
        '#### 18 dollars\nSee step 2',
        tex`\boxed{x = \$18}`,
        tex`\boxed{18\text{ cm}^2}`,
        tex`\boxed{18^\circ}`,
        '\\boxed{18}\n#### Done',
        '#### 3) Total\nIt is 18',
        '#### ✅ Check 1\nso 18',
      ],
      [
        tex`\boxed{17}, not 18`,
        '#### 17\n18',
        '#### 18 or 19',
        tex`\boxed{18^{2}}`,
        tex`\boxed{18²}`,
        tex`\boxed{18\sqrt{3}}`,
        tex`\boxed{18\pi}`,
        tex`\boxed{18+1}`,
        tex`\boxed{- 18}`,
        tex`\boxed{} 18`,
      ],
    ],
    ['1,234.50', ['1234.5', tex`\boxed{1{,}234.5}`], ['234.5', '1, 234.5']],
    [-3, ['-3', 'It is −3.', '-$3', '$-3', 'x=-3'], ['3', '5-3']],
    ['1/2', ['0.5', '.5', tex`\frac{1}{2}`, tex`\boxed{\dfrac12}`], ['2', '1/0']],
    ['１，２３４．５', ['1234.5', '１，２３４．５０。', '－１ ＋ １２３５．５ ＝ １２３４．５'], ['234.5']],
    [1.5, [tex`\boxed{1\frac{1}{2}}`], ['11/2']],
    ['9007199254740993', ['9,007,199,254,740,993'], ['9007199254740992']],
    ['x = 5', ['5'], ['x', tex`6\sqrt{5}`]],
    ['f(2) = 5', ['5'], ['2']],
    ['50%', ['50', '50%'], ['5']],
    ['9 (apples)', ['9'], ['8']],
    ['So 9*2 = 18.', ['18'], ['9', '2']],
    ['She has 3 and buys 4, so 7 in all.', ['7'], ['3', '4']],
    ['2 3/4', ['11/4', '2.75'], ['3/4', '2']],
    [tex`\$4,\!000`, ['4000'], ['0']],
    [tex`With $2x = 12$, $x = \boxed{6}$ after 1 step.`, ['6'], ['1']],
  ],
  'builtin:exact': [
    ['New  York', [' New York\n', tex`It is \boxed{New York}.`, '#### New York'], ['new york', 'New York City', '']],
    ['007', ['007'], ['7']],
    [['a', 'b'], ['a', 'b'], ['a,b']],
    [
      'Riga',
      ['<think>Oslo?</think>\nRiga', tex`\boxed{\text{Riga}}`],
      ['<think>Riga', '<think>\\boxed{Riga}</think>', 'Answer: Riga'],
    ],
    [tex`\text{Riga}`, [tex`\boxed{\text{Riga}}`], ['Riga']],
    ['<think></think>Riga', ['<think></think>Riga'], ['Riga', '<think>So.</think>Riga']],
  ],
  'builtin:text': [
    [
      'the Baltic Sea',
      ['Baltic sea', 'The answer is: A Baltic Sea!', tex`\boxed{\text{baltic sea}}`],
      ['Baltic', 'not the Baltic Sea', ''],
    ],
    ['no', ['No.', 'Answer: **no**'], ['The answer is no or yes.', 'Answer: no. Or yes.', 'not', '<think>\nno']],
    ['vitamin A', ['Vitamin A.'], ['vitamin']],
    ['Gen. Robert Lee', ['The answer is Gen. Robert Lee.'], ['The answer is Gen.']],
    ['C++', ['c++'], ['C']],
    ['Washington, D.C.', ['The answer is Washington, D.C.'], ['Washington']],
    ['Stop. Look left.', ['stop. look left'], ['Stop.']],
    ['서울', ['Answer: 서울'], ['부산']],
  ],
  // What is settled without math-verify. test/environments/verifiers/math.test.ts has the rest.
  'builtin:math': [
    [
      tex`3\pi`,
      [tex`\boxed{3 \pi}`, '3π', tex`\boxed{3\pi \text{ cm}^2}`, tex`\boxed{3\pi \approx 9.42}`],
      ['', tex`<think>\boxed{3\pi}`],
    ],
    [tex`\tfrac13`, [tex`\boxed{2/6}`, '0.333333', tex`\boxed{x = \frac{1}{3}}`], ['0.333', '0.333334', '3', '-1/3']],
    ['0.0000001', [tex`\boxed{1 \times 10^{-7}}`], ['0', '0.0000002']],
    [tex`1\frac{3}{4}`, ['1 3/4', '1.75'], ['13/4', '3/4']],
    [tex`30^{\circ}`, ['30', '30°', 'The answer is 30 degrees.'], ['3']],
    [tex`7.5\%`, ['7.5', '7.5%', '0.075'], ['75', '0.075%']],
    [tex`\$12,\!500`, ['12500'], ['500']],
    ['x = 5', ['5', 'x=5'], ['y = 5']],
    [
      '5',
      ['The answer is 5 km/h.', tex`\boxed{5个}`, tex`\boxed{\textbf{(C) } 5}`, '{"answer": 5}'],
      ['The answer is 5 million.', 'The answer is 5 out of 6.'],
    ],
    ['9 (apples)', [tex`\boxed{9}`], ['8']],
    [tex`0.1\overline{6}`, ['1/6'], ['0.16']],
    ['(1, 2)', [tex`\boxed{(1.0, \frac{4}{2})}`], ['(2, 1)', 'The answer is 1 or 2.']],
    ['x = 3, y = 4', ['(3, 4)'], ['(4, 3)']],
    ['1011_2', ['1011', tex`\boxed{1011_{2}}`], [tex`\boxed{1011_3}`, '2', '11']],
    [tex`\text{(C)}`, [tex`\boxed{C}`, 'The answer is (C).'], [tex`\boxed{D}`]],
    [tex`\text{Monday}`, [tex`\boxed{\text{monday}}`, tex`It is $\text{Monday}$.`], ['dynamo']],
    [tex`So it is $\boxed{12}$, in 3 steps.`, ['12'], ['3']],
  ],
  'builtin:choice': [
    [
      'B',
      [
        'b',
        '(B)',
        'B) Paris',
        'The answer is B.',
        'the answer is b',
        '**Answer:** B, because C is wrong',
        'The answer is: I think B',
        tex`\boxed{\text{B}}`,
        'A good pick is B',
        '答案是B',
        'It is B, not C',
        'Answer: B. A is too small.',
      ],
      [
        '',
        'C',
        'Both',
        'B or C',
        'Answer: B, C or D',
        'Answer: B/C',
        'The answer is (B) or (C)',
        'B) C) D)',
        'It is not B',
        'B. Paris\nC. Rome',
      ],
    ],
    ['A', ['A', 'Answer: A'], ['Answer: A good choice is C', 'A cat']],
  ],
  'builtin:regex': [
    [tex`(?i)\Ayes\b`, ['Yes, it is'], ['no\nyes']],
    [tex`^(?P<n>\d{,2})\-x$`, ['12-x\n', '-x'], ['123-x']],
    ['^[^,]*$', ['<think>Well, then.</think>\nNone here.'], ['<think>None here', 'Answer: a, b']],
    [tex`(?s)^<think>.+<\/think>\s*\d+$`, ['<think>Hm.</think> 5'], ['5']],
  ],
};

describe.each(Object.entries(CASES) as [AnswerVerifier, Case[]][])('%s', (entry, cases) => {
  test.each(cases)('with the answer %j', (answer, right, wrong) => {
    expect(right.filter((reply) => judge(entry, answer, reply) !== true)).toEqual([]);
    expect(wrong.filter((reply) => judge(entry, answer, reply) !== false)).toEqual([]);
  });

  test.each([[undefined], [null], [' '], [[]], [{ value: 1 }]])('cannot judge against %j', (answer) => {
    expect(judge(entry, answer, '')).toHaveProperty('problem');
  });
});

test.each([
  ['builtin:number', 'many'],
  ['builtin:number', '3,5'],
  ['builtin:number', '0,125'],
  ['builtin:number', '1.234,50 €'],
  ['builtin:number', '1\u00a0234'],
  ['builtin:number', tex`\boxed{2\sqrt{3}}`],
  ...[
    tex`2\sqrt{7}`,
    tex`3\pi`,
    '3a-7',
    '7n',
    '5i',
    '3s^2',
    '6m',
    'N + 1',
    'AB + CD = 6',
    'February 3rd',
    'The answer is 4 pm.',
    'at least 5',
    'x + 2y - 4 = 0',
    'x + y = 4',
    '2x = 10',
    'y = 2x',
    'x = 1, y = 2',
    'x > 5',
    'The line is x + y = 4.',
    tex`\pm 6`,
    '7:15',
    '7 pm',
    '2020-01-07',
    '(4)',
    tex`\{4\}`,
    '(2, 7)',
    '(-a,0)',
    '4, 6',
    tex`4 \text{ and } 6`,
    '2 feet 3 inches',
    '101_2',
    tex`\sin 30^\circ`,
    tex`Since $n = 4$, it is $\boxed{\text{(C)}}$.`,
  ].map((answer) => ['builtin:number', answer] as const),
  ['builtin:math', tex`\frac{1}{`],
  ['builtin:math', 'It depends on how the triangle is drawn, 1 way or another'],
  ['builtin:choice', 'Vitamin C'],
  ['builtin:choice', 'Paris'],
  ['builtin:regex', '('],
] as const)('%s cannot judge against "%s", even a reply that equals it', (entry, answer) => {
  expect(judge(entry, answer, answer)).toHaveProperty('problem');
});

test.each([
  '1',
  '1,000',
  '\\boxed{',
  '\\frac{',
  '(',
  'A ',
  '#',
  ' ',
  'answer is ',
  '<think>',
  '<answer>',
  '$',
  '\u0301\u0316',
])('a reply that repeats "%s" for a megabyte is simply wrong', (piece) => {
  const reply = piece.repeat(1_000_000 / piece.length);
  for (const [entry, answer] of [
    ['builtin:number', 7],
    ['builtin:choice', 'B'],
    ['builtin:exact', 'x'],
    ['builtin:text', 'x'],
  ] as const) {
    expect(judge(entry, answer, reply)).toBe(false);
  }
});

test('a question that asks in millions takes an answer in millions', () => {
  const judged = (answer: number, question: string) => judge('builtin:number', answer, 'It is $4 million.', question);
  expect([judged(4, 'How many million?'), judged(4_000_000, 'How many million?')]).toEqual([true, true]);
  expect([judged(4, 'How many?'), judged(4_000_000, 'How many?')]).toEqual([false, true]);
});
