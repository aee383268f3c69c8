import { letterAlone } from './choice.ts';
import { isHedge, isList, isNegated } from './hedges.ts';
import { endOf, type Numeral, numeralsIn, plainNotation, standaloneValue } from './numerals.ts';
import type { Reader, Reading } from './precedence.ts';
import { product, rational, spell } from './rational.ts';

/** A number has at most 1,000 digits, so this much of a text holds it and its surroundings. */
const WINDOW = 2500;
// A spreadsheet set to German or French saves 3,5 and 1.234,5 and 1 234. Their last group is not their value.
const OTHER_CONVENTION =
  /^\s{0,9}\p{Sc}? ?[-−]?(?:\d{1,20},(?:\d{1,2}|\d{4,20})|0,\d{3}|\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,9}(?:[.,]\d{1,20})?|\d{1,3}(?:\.\d{3}){1,9}(?:,\d{1,20}|\.\d{3}))\s?[%\p{Sc}]?\s{0,9}$/u;
const SYMBOLS = /[\^√π±∞<>≤≥≠×÷!|]|\\[A-Za-z{]|\b(?:not|or more|or less)\b/;
/** What is left of `N - 18`, `18 xy` or `-(18)` without the number. */
const ALGEBRA = /^\s*(?:[A-Za-z] ?)?[-+] ?\(?\s*\)?$|^\s*[-+] ?[A-Za-z]\s*$|^\s*[a-cx-z]{2,3}\s*$/;
export const LEAD_IN =
  /^(?:[\s:："'`*_≈~=]|\\approx|\(?[A-J]\)(?= \d)|- (?=[A-Za-z*])|\b(?:approximately|about|around|roughly|exactly|actually|indeed|therefore|thus|then|simply|just|clearly|still|probably|likely|equal to|either)\b,?|大?约为?){0,40}/i;
const END_OF_CLAUSE = /[;\n。]|[.,] | \(|\b(?:since|because|as|so|when|where|which|if|for|with)\b/;
const END_OF_SENTENCE = /[\n。]|[.!?](?: |$)|\b(?:since|because|which)\b|因为|, ?"/;
const DOUBTED = /\b(?:or|maybe|perhaps|possibly|(?:could|might|may)(?: also)? be),? $/;
const QUALIFIED =
  /(?:\b(?:for|from|in|on|at|by|per|with|after|over|of|the|all|every|each|next|first|last|than)|[,;]) $|\([^)]*$/;
const UNIT_WORD =
  /^[ %°]*(?:(?!(?:or|and|to|out|of|for|from|in|on|at|by|per|with|after|over|since|because|as|so|if|when|maybe|perhaps)\b)([A-Za-z]+)\b|((?:(?![或还和与到至])[\u4e00-\u9fff]){1,2}))?/;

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
    const opening = claim
      .replace(/^(?:[A-Za-z]\w{0,9}(?:\(\w{1,9}\))? ?[=≈] ?)?[([{+]?/, '')
      .replace(/^([\d.]+ ?[-+*×÷/] ?[\d.]+),? (?:which is|which equals|equals|or) /, '$1 = ');
    const [first, second] = numeralsIn(opening.slice(0, 1200));
    if (first?.index !== 0) return /^-?(?:[√π±∞]|\\[A-Za-z]|[a-z] ?[-+^*/<>])/.test(opening) ? null : undefined;
    const [clause = ''] = opening.split(END_OF_CLAUSE, 1);
    const isWorking = clause.includes('=') || clause.split(' ').length > 4 || /^[A-Za-z]{2,} ?=/.test(claim);
    if (isLabel && isWorking && opening.includes('=', clause.length)) return undefined;
    if (clause.includes('=') || /^-?\d+\.\d+ ?≈/.test(clause)) return lastNumber(clause);
    if (second && (areRivals(first, second) || areParts(first, second))) return null;

    const [sentence = ''] = opening.slice(0, 300).split(END_OF_SENTENCE, 1);
    const others = numeralsIn(sentence).slice(1, 6);
    const leadUpTo = ({ index }: Numeral) => sentence.slice(0, index);
    if (others.some((other) => DOUBTED.test(leadUpTo(other)) && differ(first, other))) return null;
    // After a label comes a whole sentence as often as a value. In "3 pens cost $18" the result is the last number.
    const last = others.at(-1);
    return isLabel && last && !QUALIFIED.test(leadUpTo(last)) ? lastNumber(sentence) : standaloneValue(first);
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
  if (/=[^=]*(?:, |;|\bor\b|\band\b)[^=]*=|\b([a-z]) ?=[^=]*\d[^=]*\b\1 ?=/.test(plain)) return null;
  // An inequality gives no value, and nor does an equation that is still to be solved.
  if (/[<>!]=|[a-z][^=]*[-+][^=]*= ?0\s*$/.test(plain)) return null;
  const result = plain
    .slice(plain.lastIndexOf('=') + 1)
    .replace(/(?<=\d\/\d+) *≈.*/, '')
    .trim()
    .replace(/^- /, '-');
  const [only, ...others] = numeralsIn(result);
  const remainder = result.replace(only?.[0] ?? '', '');
  if (!only || others.length > 2 || SYMBOLS.test(remainder) || ALGEBRA.test(remainder)) return null;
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

function areRivals(first: Numeral, second: Numeral): boolean {
  return isHedge(gapOf(first, second)) && differ(first, second);
}

/** "120 minutes or 2 hours", "1/2 or 0.5" and "0.5 or 50%" each say one thing twice. */
function differ(first: Numeral, second: Numeral): boolean {
  const [unit, otherUnit] = [first, second].map(unitOf);
  if (unit && otherUnit && unit !== otherUnit) return false;
  const [share, otherShare] = [first, second].map((numeral) => {
    const value = standaloneValue(numeral);
    return value && unitOf(numeral) === '%' ? spell(product(rational(value), rational('0.01'))) : value;
  });
  return share !== otherShare && standaloneValue(first) !== standaloneValue(second);
}

function unitOf(numeral: Numeral): string | undefined {
  const after = numeral.input.slice(endOf(numeral), endOf(numeral) + 40);
  const [, word, characters] = UNIT_WORD.exec(after) ?? [];
  return /^ ?%/.test(after) ? '%' : (word?.replace(/s$/, '') ?? characters);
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
