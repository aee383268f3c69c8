// The part of builtin:math that needs no computer algebra: identical answers, plain numbers, and plainly other values.

import { mathReader } from '../../answers/math.ts';
import { numberReader } from '../../answers/number.ts';
import { numeralsIn, plainNotation, standaloneValue } from '../../answers/numerals.ts';
import { readAnswer } from '../../answers/precedence.ts';
import { product, rational, spell } from '../../answers/rational.ts';
import { differInValue } from './estimate.ts';
import { tidyLatex } from './tidy-latex.ts';

export interface LatexPair {
  reference: string;
  answer: string;
}

interface PlainNumber {
  name: string | undefined;
  value: string;
  isPercentage: boolean;
  /** How many decimal places were written. */
  places: number;
}

/** math-verify's rule, under which 0.333333 is 1/3 and 0.333 is not. */
const PLACES_THAT_SUFFICE = 6;
const NAMED = /^([A-Za-z](?:_\{?\w{1,9}\}?)?) ?= ?([^=]*)$/;
const IN_A_BASE = /^(-?[\dA-F.]+) ?(?:_ ?\{? ?(\d{1,2}) ?\}?)?$/;
const ORDERED = /^(\(|\[|\\begin\{[pb]matrix\})([^()[\]]*)(\)|\]|\\end\{[pb]matrix\})$/;

/** Tests replies against a tidy formula. It gives the two as math-verify should get them where it cannot tell. */
export function formulaMatch(reference: string): (reply: string) => boolean | LatexPair {
  const isNumber = plainNumber(reference) !== undefined;
  return (reply) => {
    const formula = tidyLatex(readAnswer(reply, mathReader) ?? '');
    const answer = isNumber && !isList(formula) ? asNumber(formula, reply) : ungrouped(formula, reference);
    // Without their names, the values of "x = 3, y = 4" can be told apart only by their order.
    const wanted = answer.includes('=') ? reference : asTuple(reference);
    // math-verify takes a bare list for a pair or an interval, and so would pay the hedge "1 or 2" for (1, 2).
    if (ORDERED.test(reference) && /^[^([=<>]*,[^)\]=<>]*$|^([a-z]) ?=.*, ?\1 ?=/.test(answer)) return false;
    return answer !== '' && (settlePair(wanted, answer) ?? { reference: wanted, answer });
  };
}

/** Where a number is wanted, the reading of numbers knows better what stands around it: units, scales and hedges. */
function asNumber(formula: string, reply: string): string {
  const [number, plain] = [readAnswer(reply, numberReader), plainNumber(formula)];
  if (number === undefined) return plain && !reply.includes('\\overline') ? '' : formula;
  return plain?.value === number ? formula : number;
}

function isList(formula: string): boolean {
  return ORDERED.test(formula) && formula.includes(',');
}

/** Where no list is wanted, the comma of `1,200\sqrt{3}` groups digits. */
function ungrouped(formula: string, reference: string): string {
  return reference.includes(',') || isList(formula) ? formula : formula.replace(/(?<=\d),(?=\d{3}(?!\d))/g, '');
}

function asTuple(latex: string): string {
  const parts = latex.split(',').map((part) => NAMED.exec(part.trim()));
  const isAssignment =
    parts.length > 1 && !parts.includes(null) && new Set(parts.map((part) => part?.[1])).size === parts.length;
  return isAssignment ? `(${parts.map((part) => part?.[2]).join(', ')})` : latex;
}

/** Undefined where it takes computer algebra to tell. */
export function settlePair(reference: string, answer: string): boolean | undefined {
  if (withoutSpacing(reference) === withoutSpacing(answer)) return true;
  const [expected, given] = [plainNumber(reference), plainNumber(answer)];
  if (expected && given) return areEqual(expected, given);
  if (differInValue(reference, answer)) return false;
  const inOrder = settleInOrder(reference, answer);
  if (inOrder !== undefined) return inOrder;
  // math-verify drops the subscript that names a base, and so takes 11 in base 2 for 11 in base 3.
  const [, digits, base] = IN_A_BASE.exec(reference) ?? [];
  const [, otherDigits, otherBase] = IN_A_BASE.exec(answer) ?? [];
  if (!digits || !otherDigits || !(base || otherBase) || !/\d/.test(digits)) return undefined;
  return digits === otherDigits && (otherBase ?? base) === (base ?? '10');
}

/** Two tuples, intervals or matrices of one shape differ if one pair of their entries does. */
function settleInOrder(reference: string, answer: string): boolean | undefined {
  const [expected, given] = [reference, answer].map((latex) => {
    const [, opening, entries, closing] = ORDERED.exec(latex.replaceAll('bmatrix', 'pmatrix')) ?? [];
    // The comma of "1,000" may group digits, and that of a set in a tuple separates no entries.
    if (entries === undefined || /\d,\d{3}|\\[{}]|\\pm\b/.test(entries)) return undefined;
    return { entries: entries.split(/,|&|\\\\/), shape: `${opening}${entries.match(/,|&|\\\\/g)}${closing}` };
  });
  if (!expected || expected.entries.length < 2 || expected.shape !== given?.shape) return undefined;
  const results = expected.entries.map((entry, index) => settlePair(entry.trim(), given.entries[index]?.trim() ?? ''));
  return results.includes(false) ? false : results.every(Boolean) || undefined;
}

/** A space matters only where digits would run together without it, as in `1 3/4` and `1, 234`. */
function withoutSpacing(latex: string): string {
  return latex.replace(/(?<=\d) (?=\d)|(?<=\d,) (?=\d{3})/g, '\0').replaceAll(' ', '');
}

function plainNumber(latex: string): PlainNumber | undefined {
  const [, name, written = latex] = NAMED.exec(latex) ?? [];
  const plain = plainNotation(written).trim().replace(/^- /, '-');
  const [numeral] = plain.length > 2100 ? [] : numeralsIn(plain);
  const rest = numeral?.index === 0 ? plain.slice(numeral[0].length).trim() : undefined;
  const value = numeral && (rest === '' || rest === '%') && standaloneValue(numeral);
  if (!value) return undefined;
  return { name, value, isPercentage: rest === '%', places: /^-?[\d,]*\.(\d+)%?$/.exec(plain)?.[1]?.length ?? 0 };
}

/** Questions ask for "what percent", so 25% is both 25 and 0.25. */
function areEqual(a: PlainNumber, b: PlainNumber): boolean {
  if (a.name && b.name && a.name !== b.name) return false;
  if (a.value === b.value || isRounded(a, b) || isRounded(b, a)) return true;
  const share = ({ value, isPercentage }: PlainNumber) =>
    isPercentage ? spell(product(rational(value), rational('0.01'))) : value;
  return share(a) === share(b);
}

/** Only a fraction with no exact decimal may be rounded, and to at least five significant digits. */
function isRounded(decimal: PlainNumber, fraction: PlainNumber): boolean {
  if (decimal.places < PLACES_THAT_SUFFICE || !fraction.value.includes('/')) return false;
  const [top = '', bottom = ''] = fraction.value.split('/');
  const exact = Number(top) / Number(bottom);
  const error = Math.abs(Number(decimal.value) - exact);
  return error <= 0.5 * 10 ** -PLACES_THAT_SUFFICE && error <= Math.abs(exact) * 1e-5;
}
