// Finds a passage by what it holds, where its column's name says nothing.
import type { JsonObject } from '../../contract/json.ts';
import { textOf } from '../../contract/task.ts';
import { mayBePassageName } from '../columns/names.ts';
import type { Question } from '../questions/question.ts';

/** A story stands before its question. What follows a question is as often a remark, so it has to be longer. */
const LEAST_WORDS = { before: 6, after: 30 };
const WORD = /\p{sc=Han}{1,2}|\p{L}{2,}/gu;
const SENTENCE_END = /[.!?。！？]/;
const POINTS_AT_PASSAGE = /\b(?:passage|text|story|article|excerpt|paragraph|above)\b|文中|材料|上文/i;
const STATES_ANSWER = /\\boxed|####|\banswer(?: is\b|:)|答案/i;

/** The columns that `passagesAmong` has to look at. Rows that are alike in their names have the same. */
export function possiblePassages(columns: JsonObject): string[] {
  return Object.keys(columns).filter(mayBePassageName);
}

export function passagesAmong(names: string[], columns: JsonObject, { parts }: Question): string[] {
  if (names.length === 0) return [];
  const asked = parts.map(({ value }) => textOf(value)).join('\n');
  const order = Object.keys(columns);
  const firstServed = Math.min(...parts.map(({ column }) => order.indexOf(column)));
  return names.filter((name) => {
    const pieces = [columns[name]].flat();
    const text = pieces.every((piece) => typeof piece === 'string') ? pieces.join(' ') : '';
    // A text that has the question in it is the whole example, or another wording of the prompt.
    if (!/\s|\p{sc=Han}/u.test(text) || (asked && text.includes(asked))) return false;
    if (!SENTENCE_END.test(text) || STATES_ANSWER.test(text)) return false;
    const isLikely = order.indexOf(name) < firstServed || POINTS_AT_PASSAGE.test(asked);
    return (text.match(WORD)?.length ?? 0) >= LEAST_WORDS[isLikely ? 'before' : 'after'];
  });
}
