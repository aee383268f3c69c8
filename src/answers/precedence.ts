// The one order in which a reply's answer is looked for, whatever its type.

import { isHedge, isList, isNegated } from './hedges.ts';
import { type Mark, marksIn, tagsIn } from './marks.ts';
import { statementsIn } from './statements.ts';

/**
 * An answer, or why a place holds none. Undefined means that nothing of the right type is there, so the search goes on.
 * Null means that the reply commits to something that cannot be right, such as a hedge, so the search ends.
 */
export type Reading = string | null | undefined;

/** How one type of answer is read in each of the places where it may stand. */
export interface Reader {
  marked(content: string): Reading;
  /** `rest` is all that follows the words that announce the answer. A label, such as "Answer:", may also head the working. */
  stated(rest: string, isLabel?: boolean): Reading;
  /** With no mark and no statement. `skipped` are the marks that were of another type. */
  last(text: string, skipped: Mark[]): Reading;
  /** What several different answers side by side amount to. By default they are a hedge. */
  several?(answers: string[]): string;
}

const LATEST_STATEMENTS = 10;
/** More answers than this side by side are no answer, which bounds the work of reading them. */
const LONGEST_RUN = 10;
/** A tokeniser's special tokens, and the empty tags of an instruction that the reply repeats. */
const NO_PART_OF_IT = /<\|\w{1,20}\|>|<answer><\/answer>(?= tags?\b)/g;
const AFTER_OR = /\bor,? (?:maybe |perhaps )?(?:the )?(?:final |correct )?$/i;

/** `<answer>` tags, then the last mark of the right type, then the last statement, and only then the text itself. */
export function readAnswer(reply: string, reader: Reader): string | undefined {
  const text = reply.includes('>') ? reply.replace(NO_PART_OF_IT, '') : reply;
  const inTags = ({ content }: Mark) => {
    const inner = content ?? '';
    const asStatement = () => reader.stated(inner, true);
    return firstFound(announced(inner, reader), asStatement, () => unannounced(inner, reader)) ?? null;
  };
  const reading = firstFound(
    lastMarked(text, tagsIn(text), reader, inTags),
    () => announced(text, reader),
    () => unannounced(text, reader),
  );
  return reading ?? undefined;
}

/** The answer that a text marks or states. */
export function announced(text: string, reader: Reader): Reading {
  const inMark = ({ content }: Mark) => (content === null ? null : reader.marked(content));
  return firstFound(lastMarked(text, marksIn(text), reader, inMark), () => lastStated(text, reader));
}

function unannounced(text: string, reader: Reader): Reading {
  return reader.last(text, marksIn(text));
}

function firstFound(first: Reading, ...others: (() => Reading)[]): Reading {
  return others.reduce((found, look) => (found === undefined ? look() : found), first);
}

function lastMarked(text: string, marks: Mark[], reader: Reader, read: (mark: Mark) => Reading): Reading {
  const answers = new Set<string>();
  const run: Mark[] = [];
  for (const mark of marks.toReversed()) {
    const later = run.at(-1);
    const gap = later && text.slice(mark.end, later.start);
    if (gap !== undefined && !isHedge(gap) && !isList(gap)) break;
    const answer = isNegated(text, mark.start) ? undefined : read(mark);
    if (answer === null) return null;
    if (answer === undefined) continue;
    answers.add(answer);
    if (run.push(mark) > LONGEST_RUN) return null;
  }
  return answers.size > 1 ? (reader.several?.([...answers].reverse()) ?? null) : [...answers][0];
}

function lastStated(text: string, reader: Reader): Reading {
  let alternative: string | undefined;
  for (const { 0: words, index } of statementsIn(text).slice(-LATEST_STATEMENTS).reverse()) {
    const answer = reader.stated(text.slice(index + words.length), /[:：]$|answer[*_ ]*$/i.test(words));
    if (answer === undefined) continue;
    if (answer === null || answer !== (alternative ?? answer)) return null;
    if (!AFTER_OR.test(text.slice(Math.max(0, index - 40), index))) return answer;
    alternative = answer;
  }
  return alternative;
}
