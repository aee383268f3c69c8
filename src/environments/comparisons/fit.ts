// Which built-in verifier can score which tasks, for the push's warnings and for `tp env init`.

import { letterAlone } from '../../answers/choice.ts';
import { marksIn } from '../../answers/marks.ts';
import type { AnswerVerifier } from '../../contract/plugin-entry.ts';
import { answerOf, canRead, spellingsOf, unreadableAnswer } from './builtin.ts';
import { settlePair } from './latex.ts';
import { mathReference } from './math-reference.ts';
import { tidyLatex } from './tidy-latex.ts';

export interface Answered {
  answer?: unknown;
  solution?: unknown;
}

/** Past this, an answer is an essay or a program, which no built-in can match. */
const LONGEST_TEXT = 200;
const TIME_OR_DATE = /^\d{1,2}:\d\d\b|^\d{1,4}([-/])\d{1,2}\1\d{1,4}$/;
const NO_ANSWER = 'Name its column under tasks.fields.answer, or write a plugin';

/** What the push says of a task that this verifier could not score well. Equal texts are counted together. */
export function answerWarning(entry: AnswerVerifier, task: Answered): string | undefined {
  const answer = answerOf(task);
  if (canRead(entry, answer)) {
    return [answer, task.solution].some(boxesSeveralValues)
      ? 'the solution boxes several different values. Check that the answer is the whole of it; with no answer column, the last box counts, with any that are listed beside it'
      : undefined;
  }
  const fitting = fittingVerifier([task]);
  const remedy = fitting
    ? `${fitting} fits such answers`
    : spellingsOf(answer)
      ? 'Such answers need a rubric or a plugin'
      : NO_ANSWER;
  return `${unreadableAnswer(entry)}, so its episodes will fault. ${remedy}`;
}

/** The built-in verifier for tasks with these answers, if there is one. A few tasks may lack an answer. */
export function fittingVerifier(tasks: Answered[]): AnswerVerifier | undefined {
  const spellings = tasks.flatMap((task) => spellingsOf(answerOf(task)) ?? []);
  if (spellings.length === 0 || spellings.length < tasks.length / 2) return undefined;
  const share = (isOfType: (answer: string) => unknown) => spellings.filter(isOfType).length / spellings.length;
  if (share((answer) => letterAlone(answer)) === 1) return 'builtin:choice';
  const readable = (entry: AnswerVerifier) => (answer: string) => canRead(entry, answer);
  if (share(readable('builtin:number')) === 1) return 'builtin:number';
  if (share(readable('builtin:math')) >= 0.95 && share(isFormula) >= 0.8) return 'builtin:math';
  const isShort = (answer: string) =>
    marksIn(answer).length > 0 || (answer.length <= LONGEST_TEXT && !answer.trim().includes('\n'));
  return share(isShort) >= 0.95 ? 'builtin:text' : undefined;
}

function isFormula(answer: string): boolean {
  const reference = mathReference(answer);
  if (reference?.type !== 'formula' || TIME_OR_DATE.test(reference.latex)) return false;
  const symbols = reference.latex.replace(/\\(?:begin|end)\{\w+\}|\\?(?:sqrt|pi)|\\[A-Za-z]+/g, '1');
  return /[\d^=+]/.test(symbols) && !/\p{L}{4}/u.test(symbols);
}

function boxesSeveralValues(text: unknown): boolean {
  if (typeof text !== 'string' || text.split(/\\(?:boxed|fbox)/, 3).length < 3) return false;
  const [first = '', ...others] = marksIn(text).flatMap(({ kind, content }) =>
    kind === 'box' && content ? tidyLatex(content) : [],
  );
  return others.some((other) => !settlePair(first, other));
}
