// How the built-in verifiers find a reply's answer. python/tuneplane/answers mirrors this folder, file for file, and
// test/answers/python.test.ts holds the two to the same readings.

import { choiceReader } from './choice.ts';
import { mathReader } from './math.ts';
import { numberReader } from './number.ts';
import { readAnswer } from './precedence.ts';
import { withoutReasoning } from './reasoning.ts';
import { textReader } from './text.ts';

export { withoutReasoning };

const READERS = { text: textReader, number: numberReader, choice: choiceReader(), math: mathReader };

export type AnswerKind = keyof typeof READERS;

/**
 * The answer that a reply gives, or undefined if it gives none or hedges. A number is spelt as a decimal where that
 * is exact, and otherwise as a fraction in its lowest terms. A choice is a capital letter, and maths is LaTeX.
 */
export function finalAnswer(reply: string, kind: AnswerKind = 'text'): string | undefined {
  if (!Object.hasOwn(READERS, kind)) throw new TypeError(`The kinds of answer are ${Object.keys(READERS).join(', ')}.`);
  const text = withoutReasoning(reply);
  return text === undefined ? undefined : readAnswer(text, READERS[kind]);
}
