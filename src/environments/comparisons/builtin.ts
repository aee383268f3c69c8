// What each built-in verifier makes of a task's answer and a reply. Nothing here waits or starts a process.

import { choiceReader, letterAlone } from '../../answers/choice.ts';
import { marksIn } from '../../answers/marks.ts';
import { mathReader } from '../../answers/math.ts';
import { normalized, unwrapText } from '../../answers/notation.ts';
import { numberReader } from '../../answers/number.ts';
import { announced, type Reader, readAnswer } from '../../answers/precedence.ts';
import { withoutReasoning } from '../../answers/reasoning.ts';
import { comparable, textReader, wholeLineReader } from '../../answers/text.ts';
import { isJsonObject } from '../../contract/json.ts';
import type { AnswerVerifier } from '../../contract/plugin-entry.ts';
import { formulaMatch, type LatexPair } from './latex.ts';
import { mathReference } from './math-reference.ts';
import { numberReference } from './number-reference.ts';
import { compilePattern } from './pattern.ts';

/** Tests a reply that has lost its reasoning. A pair is what only math-verify can settle. */
type Match = (reply: string) => boolean | LatexPair;

interface Builtin {
  needs: string;
  /** Undefined means that the answer is unusable, which is a fault. */
  compile(answer: string): Match | undefined;
  /** The answer describes the reply's form, and so may be about its reasoning too. */
  checksForm?: boolean;
  isQuantity?: boolean;
}

const SCALES = ['thousand', 'million', 'billion', 'trillion', '万', '亿'];

const BUILTINS: Record<AnswerVerifier, Builtin> = {
  'builtin:number': {
    needs: 'a number',
    compile: (answer) => matchReading(numberReference(answer), numberReader),
    isQuantity: true,
  },
  'builtin:choice': { needs: "an option's letter", compile: matchChoice },
  'builtin:math': { needs: 'a mathematical answer', compile: matchMath, isQuantity: true },
  'builtin:text': { needs: 'text', compile: matchText },
  'builtin:exact': { needs: 'text', compile: matchExactly, checksForm: true },
  'builtin:regex': {
    needs: 'a regular expression',
    compile(answer) {
      const pattern = compilePattern(answer);
      return pattern && ((reply) => pattern.test(reply.trim()));
    },
    checksForm: true,
  },
};

/** Whether a reply is right, or why that cannot be told, or the pairs of which one must be equal for it to be right. */
export type Judgement = boolean | { problem: string } | LatexPair[];
export type ReplyTest = (reply: string) => Judgement;

export function judge(entry: AnswerVerifier, answer: unknown, reply: string, question = ''): Judgement {
  return replyTestOf(entry, answer, question)(reply);
}

/** A list of answers accepts any of them. */
export function replyTestOf(entry: AnswerVerifier, answer: unknown, question: string): ReplyTest {
  const tests = spellingsOf(answer)?.flatMap((spelling) => testsOf(BUILTINS[entry], spelling, question));
  if (!tests?.every((test) => test !== undefined)) return () => ({ problem: unreadableAnswer(entry) });
  return (reply) => {
    const results = tests.map((test) => test(reply));
    const pairs = results.filter((result) => typeof result === 'object');
    return results.includes(true) || (pairs.length > 0 && pairs);
  };
}

export function canRead(entry: AnswerVerifier, answer: unknown): boolean {
  return spellingsOf(answer)?.every((spelling) => BUILTINS[entry].compile(spelling)) ?? false;
}

export function unreadableAnswer(entry: AnswerVerifier): string {
  return `the task has no answer that ${entry} can read as ${BUILTINS[entry].needs}`;
}

/** A task with no answer has the one that its worked solution marks, as MATH's tasks do. */
export function answerOf({ answer, solution }: { answer?: unknown; solution?: unknown }): unknown {
  if (![undefined, null, ''].includes(answer as string) || typeof solution !== 'string') return answer;
  return marksIn(solution).length > 0 ? solution : answer;
}

export function spellingsOf(answer: unknown): string[] | undefined {
  const answers = Array.isArray(answer) ? answer : [answer];
  const isUsable = (one: unknown) =>
    one !== undefined && one !== null && !Array.isArray(one) && !isJsonObject(one) && String(one).trim();
  return answers.length > 0 && answers.every(isUsable) ? answers.map(String) : undefined;
}

/** A question that speaks of millions may want its answer in millions, so there "4 million" is also 4. */
function testsOf(builtin: Builtin, answer: string, question: string): (Match | undefined)[] {
  const scales = builtin.isQuantity ? SCALES.filter((scale) => question.includes(scale)) : [];
  const inScale = scales.flatMap((scale) => {
    const test = testOf(builtin, answer.replaceAll(scale, ''));
    return test ? (reply: string) => reply.includes(scale) && test(reply.replaceAll(scale, '')) : [];
  });
  return [testOf(builtin, answer), ...inScale];
}

function testOf({ compile, checksForm }: Builtin, answer: string): Match | undefined {
  const match = compile(answer);
  if (!match || (checksForm && /think\\?>/.test(answer))) return match;
  return (reply) => {
    const visible = withoutReasoning(reply);
    return visible !== undefined && match(visible);
  };
}

function matchReading(expected: string | undefined, reader: Reader): Match | undefined {
  return expected === undefined ? undefined : (reply) => readAnswer(reply, reader) === expected;
}

/** Only a letter that is put forward as one counts, so the answer "Vitamin C" is not read as C. */
function matchChoice(answer: string): Match | undefined {
  const named = /^\W{0,4}(?:(?:[Oo]ption|[Cc]hoice) \(?([A-Z])\b\W{0,4}$|([A-Z])(?:\)|[.:、] ))/.exec(answer);
  const letter = letterAlone(answer) ?? named?.[1] ?? named?.[2] ?? announced(answer, choiceReader()) ?? undefined;
  return matchReading(letter, choiceReader(letter && letter > 'J' ? 'Z' : 'J'));
}

function matchMath(answer: string): Match | undefined {
  const reference = mathReference(answer);
  if (reference?.type === 'letter') return matchChoice(reference.latex);
  if (reference?.type === 'words') return matchText(reference.latex, [textReader, mathReader]);
  return reference && formulaMatch(reference.latex);
}

function matchText(answer: string, readers = [textReader, wholeLineReader]): Match {
  const expected = comparable(marksIn(answer).length > 0 ? (announced(answer, textReader) ?? answer) : answer);
  return (reply) => {
    // An answer of several lines is matched only by a reply that is nothing else.
    const whole = reply.length <= 2 * answer.length + 100 ? [reply] : [];
    const given = [...readers.flatMap((reader) => readAnswer(reply, reader) ?? []), ...whole];
    return given.some((one) => comparable(one) === expected);
  };
}

function matchExactly(answer: string): Match {
  const spaced = (text: string) => text.replace(/\s+/g, ' ').trim();
  const expected = normalized(spaced(answer), 'NFC');
  // Composing makes a text at most four times shorter, so a longer one need not be composed.
  const isExpected = (text: string) => text.length <= 4 * expected.length && normalized(text, 'NFC') === expected;
  return (reply) => {
    const marked = marksIn(reply).at(-1)?.content ?? '';
    return [reply, marked, unwrapText(marked)].map(spaced).some(isExpected);
  };
}
