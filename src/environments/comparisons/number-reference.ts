// A task's answer is read more strictly than a reply. A misread one would pay wrong replies on every attempt.

import { marksIn } from '../../answers/marks.ts';
import { numberReader, soleNumber } from '../../answers/number.ts';
import { numeralsIn, plainNotation } from '../../answers/numerals.ts';
import { announced, type Reader, type Reading, readAnswer } from '../../answers/precedence.ts';
import { rational, spell } from '../../answers/rational.ts';

const PLAIN = /^-?\d{1,1000}(?:\.\d{1,1000})?$/;
/** `(3)` is an option's label to some and minus three to others, and `\{3\}` is a set. */
const BRACKETED = /^\s*[([{][^A-Za-z]*[)\]}]\s*\.?\s*$/;
/** What may stand before an equals sign: a name such as `x`, `a_1` or `f(2)`, or words and arithmetic. */
const NAME = /^\s*(?:m?\\angle ?)?[A-Za-z](?:_\{?\w{1,9}\}?|\(\w{1,9}\))?\s*$/;
const LONE_LETTER = /(?<![A-Za-z])[A-Za-z](?![A-Za-z])|\d[A-Za-z]|[A-Z]{2} ?[-+] ?[A-Z]{2}/;
const TIME_OR_DATE =
  /\d ?(?:[ap]\.?m\b|o'clock|点)|\b(?:January|February|March|April|May|June|July|August|September|October|November|December) \d/i;
/** In a reply `6m` is six metres, since a number is asked for. As an answer it may as well be six times m. */
const PRODUCT = /\d[a-z](?![A-Za-z\d+/-])/;
const BOUND = /\b(?:less than|more than|greater than|at least|at most) -?\d/i;
const SHORT = 40;
const WORD = /[A-Za-z]{2,}|[^\0-\u036f\u2000-\u2bff]/gu;

const referenceReader: Reader = { ...numberReader, marked: strictly };

/** The answer's value, or undefined if it is symbolic, an equation, a time of day, a list or otherwise ambiguous. */
export function numberReference(answer: string): string | undefined {
  if (PLAIN.test(answer)) return spell(rational(answer));
  // A solution whose result is no number must not stand for a number in its working.
  const box = marksIn(answer).findLast(({ kind }) => kind === 'box');
  if (box && !/\d/.test(plainNotation(box.content ?? ''))) return undefined;
  const plain = plainNotation(answer).trim();
  const isAmbiguous =
    TIME_OR_DATE.test(plain) || BOUND.test(plain) || /(?:\bis|:) \(\d+\)\.?$|\d(?:,| and) -?\d+\.$/.test(plain);
  if (isAmbiguous && !box && plain.length <= SHORT && !plain.includes('####')) return undefined;
  const given = announced(answer, referenceReader);
  if (given !== undefined) return given ?? undefined;
  const numerals = numeralsIn(plain).length;
  const isSentence = /[.。!]$/.test(plain) && (plain.match(WORD)?.length ?? 0) >= (plain.includes('=') ? 1 : 3);
  // Several lines are a worked solution only if the last one works something out. Otherwise they are a list, or code.
  const lines = answer.trim().split(/\n(?![^{]*\})/);
  if (!isSentence && lines.length > 1 && !/^\S.*(?:=|\b(?:is|are|so)\b)/i.test(lines.at(-1) ?? '')) return undefined;
  if (!isSentence) return strictly(lines.at(-1) ?? '') ?? undefined;
  const [lastClause = ''] = plain.split(/[.,] |\n/).slice(-1);
  const isEquation = /[-+^] ?[a-z]\b[^=]*=|\b\d*[a-z] ?[-+^][^=]*=|\d[a-z] ?=/.test(lastClause);
  if (isEquation) return undefined;
  return (numerals === 1 ? soleNumber(plain.replace(/!$/, '')) : readAnswer(answer, numberReader)) ?? undefined;
}

function strictly(content: string): Reading {
  const value = numberReader.marked(content);
  if (!value) return value;
  const plain = plainNotation(content);
  const sides = plain.split('=').slice(0, -1);
  const isEquation = sides.some((side) => !NAME.test(side) && LONE_LETTER.test(side.replace(/\d x \d/g, '')));
  return isEquation || BRACKETED.test(plain) || TIME_OR_DATE.test(plain) || PRODUCT.test(plain) ? null : value;
}
