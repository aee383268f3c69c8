// One reply to each task, and every second one wrong. A trainer's several replies to a task would favour our caches.
import { readFileSync } from 'node:fs';
import { marksIn } from '../src/answers/marks.ts';

export interface MathRollout {
  answer: string;
  reply: string;
  isRight: boolean;
}

const tex = String.raw;
const MADE_UP_TASKS = 2000;

type Form = (a: number, b: number) => [answer: string, equivalent?: string];

/** In about the shares of MATH's test set, where a fifth of the answers are not plain numbers. */
const FORMS: Form[] = [
  ...Array<Form>(13).fill((a, b) => [`${a * b}`]),
  ...Array<Form>(3).fill((a, b) => [tex`\frac{${a}}{${b}}`, `${a}/${b}`]),
  (a, b) => [tex`${a}\sqrt{${b}}`, tex`\sqrt{${a * a * b}}`],
  (a, b) => [tex`\frac{${a}\pi}{${b}}`, tex`\frac{${a}}{${b}}\pi`],
  (a, b) => [`x^2 + ${a + b}x + ${a * b}`, `(x + ${a})(x + ${b})`],
  (a, b) => [tex`\left( ${a}, -\frac{1}{${b}} \right)`, `(${a}, -1/${b})`],
  (a, b) =>
    a % 2 ? [tex`(-\infty, ${a}] \cup (${a + b}, \infty)`] : [tex`\begin{pmatrix} ${a} \\ ${b} \end{pmatrix}`],
];

/** `MATH_FILE` may name a JSON Lines file of MATH, whose solutions are then the replies. */
export function mathRollouts(): MathRollout[] {
  const file = process.env.MATH_FILE;
  const solved = file ? solutionsIn(file) : Array.from({ length: MADE_UP_TASKS }, (_, index) => madeUp(index));
  return solved.map(({ answer, reply }, index) => {
    const isRight = index % 2 === 0;
    return { answer, isRight, reply: isRight ? reply : withWrongBox(reply) };
  });
}

function madeUp(index: number) {
  const [a, b] = [2 + ((index * 37) % 89), 3 + ((index * 53) % 97)];
  const [answer, equivalent = answer] = (FORMS[index % FORMS.length] as Form)(a, b);
  const step = tex`We have $a + b = ${a + b}$, so \[ \frac{a^2 - b^2}{a - b} = ${a + b}. \] This holds for $a = ${a}$. `;
  return { answer, reply: tex`${step.repeat(5)}So the result is $\boxed{${index % 4 ? answer : equivalent}}$.` };
}

/** Those with one box and a digit in it, since the wrong reply is made by changing that. */
function solutionsIn(file: string) {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  return lines.flatMap((line) => {
    const reply: string = JSON.parse(line).solution;
    const [box, another] = marksIn(reply);
    return box?.content && !another && /\d/.test(box.content) ? { answer: box.content, reply } : [];
  });
}

function withWrongBox(reply: string): string {
  const start = marksIn(reply).at(-1)?.start;
  return reply.slice(0, start) + reply.slice(start).replace(/\d/, (digit) => String((Number(digit) % 9) + 1));
}
