import { expect, test } from 'vitest';
import { answerWarning, fittingVerifier } from './fit.ts';

const tex = String.raw;

test.each([
  [['A', '(c)'], 'builtin:choice'],
  [[18, 'So 9 * 2 = 18.\n#### 18', '3/4'], 'builtin:number'],
  [[18, tex`2\sqrt{3}`, '(1, 2]', 'x + y = 4'], 'builtin:math'],
  [['yes', 'no'], 'builtin:text'],
  [['Riga', '1984', 'Apollo 11'], 'builtin:text'],
  [[true, false], 'builtin:text'],
  [['def f():\n    return 1\n\nprint(f())'], undefined],
  [[undefined], undefined],
])('the answers %j fit %s', (answers, verifier) => {
  expect(fittingVerifier(answers.map((answer) => ({ answer })))).toBe(verifier);
});

test.each([
  [tex`3\pi`, 'builtin:math fits'],
  ['x + y = 4', 'builtin:math fits'],
  ['7:15', 'builtin:text fits'],
  ['Riga', 'builtin:text fits'],
  ['B', 'builtin:choice fits'],
  [null, 'tasks.fields.answer'],
])('builtin:number warns of the answer %j, with the remedy', (answer, remedy) => {
  expect(answerWarning('builtin:number', { answer })).toMatch(new RegExp(`will fault.*${remedy}`));
});

test("a task with no answer has its solution's marked one, and no other", () => {
  expect(answerWarning('builtin:number', { solution: tex`It is $\boxed{42}$.` })).toBeUndefined();
  expect(answerWarning('builtin:number', { solution: 'return 2 * n' })).toContain('will fault');
});

test('a solution is flagged if it boxes different values, and not if it boxes one twice', () => {
  const warning = (solution: string) => answerWarning('builtin:math', { solution });
  expect(warning(tex`Either $\boxed{-2}$, or else it is $\boxed{1}$.`)).toContain('several different values');
  expect(warning(tex`It is $\boxed{\frac{3}{2}}$. By another way, it is $\boxed{1\tfrac12}$.`)).toBeUndefined();
});
