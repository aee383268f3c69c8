import { describe, expect, test } from 'vitest';
import type { BuiltinVerifier } from '../../contract/plugin-entry.ts';
import { judge } from './builtin.ts';

type Case = [answer: unknown, right: string[], wrong: string[]];
const tex = String.raw;

const CASES: Partial<Record<BuiltinVerifier, Case[]>> = {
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
  ],
  'builtin:exact': [
    ['New  York', [' New York\n', tex`It is \boxed{New York}.`, '#### New York'], ['new york', 'New York City', '']],
    ['007', ['007'], ['7']],
    [['a', 'b'], ['a', 'b'], ['a,b']],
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
  ],
};

describe.each(Object.entries(CASES) as [BuiltinVerifier, Case[]][])('%s', (entry, cases) => {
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
  ['builtin:choice', 'Paris'],
  ['builtin:regex', '('],
] as const)('%s cannot judge against "%s", even a reply that equals it', (entry, answer) => {
  expect(judge(entry, answer, answer)).toHaveProperty('problem');
});

test.each(['1', '1,000', '\\boxed{', '\\frac{', '(', 'A ', '#', ' ', 'answer is '])(
  'a reply that repeats "%s" for a megabyte is simply wrong',
  (piece) => {
    const reply = piece.repeat(1_000_000 / piece.length);
    for (const [entry, answer] of [
      ['builtin:number', 7],
      ['builtin:choice', 'B'],
      ['builtin:exact', 'x'],
    ] as const) {
      expect(judge(entry, answer, reply)).toBe(false);
    }
  },
);
