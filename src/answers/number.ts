import { letterAlone } from './choice.ts';
import { isHedge, isList, isNegated } from './hedges.ts';
import { endOf, type Numeral, numeralsIn, plainNotation, standaloneValue } from './numerals.ts';
import type { Reader, Reading } from './precedence.ts';

/** A number has at most 1,000 digits, so this much of a text holds it and its surroundings. */
const WINDOW = 2500;
// A spreadsheet set to German or French saves 3,5 and 1.234,5 and 1 234. Their last group is not their value.
const OTHER_CONVENTION =
  /^\s{0,9}\p{Sc}? ?[-−]?(?:\d{1,20},(?:\d{1,2}|\d{4,20})|0,\d{3}|\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,9}(?:[.,]\d{1,20})?|\d{1,3}(?:\.\d{3}){1,9}(?:,\d{1,20}|\.\d{3}))\s?[%\p{Sc}]?\s{0,9}$/u;
const SYMBOLS = /[\^√π±∞<>≤≥≠×÷!|]|\\(?!approx)[A-Za-z{]/;
export const LEAD_IN =
  /^(?:[\s:："'`*_≈~=]|\\approx|- (?=[A-Za-z*])|\b(?:approximately|about|around|roughly|exactly|actually|indeed|therefore|thus|then|simply|just|clearly|still|probably|likely|equal to|either)\b,?|大?约为?){0,40}/i;
const END_OF_CLAUSE = /[;\n。]|[.,] | \(|\b(?:since|because|as|so|when|where|which|if|for|with)\b/;
const UNIT_WORD =
  /^[ %°]*(?:(?!(?:or|and|to|out|of|for|from|in|on|at|by|per|with|after|over|since|because|as|so|if|when)\b)([A-Za-z]+)\b|([^\0-\x7f或还和与、。]{1,2}))?/;

export const numberReader: Reader = {
  marked(content) {
    if (content.length > WINDOW) return null;
    const plain = plainNotation(content);
    if (!/\d/.test(plain)) return SYMBOLS.test(plain) ? null : undefined;
    return OTHER_CONVENTION.test(content) ? null : soleNumber(plain);
  },

  stated(rest, isLabel) {
    // The first step of a numbered list is not the result.
    if (/^[\s*:]*\n1[.)] +[\p{L}*]/u.test(rest.slice(0, 40))) return undefined;
    const claim = plainNotation(rest.slice(0, WINDOW)).replace(LEAD_IN, '');
    const opening = claim.replace(/^(?:[A-Za-z]\w{0,9}(?:\(\w{1,9}\))? ?[=≈] ?)?[([{+]?/, '');
    const [first, second] = numeralsIn(opening.slice(0, 1200));
    if (first?.index !== 0) return /^-?(?:[√π±∞]|\\[A-Za-z]|[a-z] ?[-+^*/<>])/.test(opening) ? null : undefined;
    const [clause = ''] = opening.split(END_OF_CLAUSE, 1);
    const isWorking = clause.includes('=') || clause.split(' ').length > 4;
    if (isLabel && isWorking && opening.includes('=', clause.length)) return undefined;
    if (clause.includes('=')) return lastNumber(clause);
    return second && (areRivals(first, second) || areParts(first, second)) ? null : standaloneValue(first);
  },

  last(text, skipped) {
    // A box that holds words or nothing is still the reply's result, and no number in its working stands in for it.
    if (skipped.some(({ kind, content }) => kind === 'box' && !letterAlone(content ?? ''))) return null;
    if (OTHER_CONVENTION.test(text)) return null;
    const lastDigit = text.search(/\p{N}\P{N}*$/u);
    return lastNumber(plainNotation(text.slice(Math.max(0, lastDigit - WINDOW), lastDigit + 200)));
  },
};

/** One number, perhaps with its name and unit. To pick one out of `2\sqrt{3}` or `5 or 6` would reward a wrong answer. */
export function soleNumber(plain: string): string | null {
  if (/=[^=]*(?:, |;|\bor\b|\band\b)[^=]*=/.test(plain)) return null;
  const result = plain
    .slice(plain.lastIndexOf('=') + 1)
    .trim()
    .replace(/^- /, '-');
  const [only, ...others] = numeralsIn(result);
  if (!only || SYMBOLS.test(result.replace(only[0], ''))) return null;
  const value = standaloneValue(only);
  const isRestated = (other: Numeral, position: number) =>
    standaloneValue(other) === value && isHedge(result.slice(endOf(others[position - 1] ?? only), other.index));
  return others.every(isRestated) ? value : null;
}

function lastNumber(plain: string): Reading {
  const numerals = numeralsIn(plain);
  const position = numerals.findLastIndex(({ index }) => !isNegated(plain, index));
  const [previous, last] = [numerals[position - 1], numerals[position]];
  if (!last) return undefined;
  const isRange = previous && /\bbetween $/i.test(plain.slice(0, previous.index)) && isList(gapOf(previous, last));
  return previous && (isRange || areRivals(previous, last)) ? null : standaloneValue(last);
}

/** "18 or 19 eggs" hedges. "120 minutes or 2 hours" and "1/2 or 0.5" say one thing twice. */
function areRivals(first: Numeral, second: Numeral): boolean {
  const [unit, otherUnit] = [first, second].map((numeral) => {
    const after = numeral.input.slice(endOf(numeral), endOf(numeral) + 40);
    const [, word, characters] = UNIT_WORD.exec(after) ?? [];
    return /^ ?%/.test(after) ? '%' : (word?.replace(/s$/, '') ?? characters);
  });
  const isConversion = unit !== otherUnit && ((unit && otherUnit) || [unit, otherUnit].includes('%'));
  return isHedge(gapOf(first, second)) && !isConversion && standaloneValue(first) !== standaloneValue(second);
}

/** As in "3, 4", "5 to 7" and "2 hours 30 minutes". */
function areParts(first: Numeral, second: Numeral): boolean {
  const gap = gapOf(first, second);
  return !gap.includes('\n') && (isList(gap) || /^ ?(?:to|out of|到|至)? ?$/.test(gap));
}

/** What stands between two numbers, after the unit of the first. */
function gapOf(first: Numeral, second: Numeral): string {
  return first.input.slice(endOf(first), second.index).replace(UNIT_WORD, '');
}
