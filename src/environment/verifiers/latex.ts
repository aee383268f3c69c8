// The part of builtin:math that needs no computer algebra: identical answers, and plain numbers.

import { letterAlone } from '../../answers/choice.ts';
import { marksIn } from '../../answers/marks.ts';
import { mathReader } from '../../answers/math.ts';
import { plainCharacters, TEXT_COMMAND, unwrapText, withoutLayout } from '../../answers/notation.ts';
import { numeralsIn, plainNotation, standaloneValue } from '../../answers/numerals.ts';
import { announced, readAnswer } from '../../answers/precedence.ts';
import { product, rational, spell } from '../../answers/rational.ts';

export interface LatexPair {
  reference: string;
  answer: string;
}

export interface MathReference {
  /** An option's letter and an answer in words are read as builtin:choice and builtin:text read them. */
  type: 'formula' | 'letter' | 'words';
  latex: string;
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
const SYMBOLS: Record<string, string> = {
  π: '\\pi ',
  θ: '\\theta ',
  '∞': '\\infty ',
  '×': '\\times ',
  '·': '\\cdot ',
  '÷': '\\div ',
  '±': '\\pm ',
  '≤': '\\le ',
  '≥': '\\ge ',
  '≠': '\\ne ',
  '≈': '\\approx ',
  '∪': '\\cup ',
  '∈': '\\in ',
  '√': '\\sqrt',
};
const NO_UNIT = String.raw`(?! ?(?:[abeiknxyz] ?\}|[AaPp]\.?[Mm]\b)|[^{}]{0,40}\b(?:or|not|more|less|least|most|thousand|[mb]illion)\b)`;
const POWER = String.raw`(?: ?\^ ?(?:\{-?[1-3]\}|[23]))?`;
const UNIT = new RegExp(
  String.raw`(?<=[\d})°]|\\pi)(?:(?: ?/? ?${TEXT_COMMAND}\{${NO_UNIT}[^{}\d]{1,40}\}${POWER}){1,3}|(?: (?!sqrt|sin|cos|tan|cot|sec|csc|log|inf|and|not|thousand|[mb]illion)(?:[a-z]{4,20}|[kcm]m|kg|ft)${POWER}){1,2})(?= ?(?:,|$))`,
  'g',
);
const NAMED = /^([A-Za-z](?:_\{?\w{1,9}\}?)?) ?= ?([^=]*)$/;
const IN_A_BASE = /^(-?[\dA-F.]+) ?(?:_ ?\{? ?(\d{1,2}) ?\}?)?$/;

/** A worked solution stands for the answer that it marks or states. Undefined if the answer is no whole formula. */
export function mathReference(answer: string): MathReference | undefined {
  const lastMark = marksIn(answer).at(-1)?.content;
  const written = lastMark && letterAlone(lastMark) ? lastMark : announced(answer, mathReader);
  if (written === null) return undefined;
  const source = (written ?? answer).trim().replace(/^\$+|(?<!\\)\$+\.?$/g, '');
  const words = unwrapText(source).trim();
  if (/[A-Z]/.test(words) && letterAlone(source)) return { type: 'letter', latex: source };
  const isText = words !== source.trim() && /^\\[a-z]+ ?\{[^{}]*\}$/.test(source);
  const isWordy = isText
    ? /^[\p{L} .'-]{2,}$|\d:\d\d/u.test(words)
    : /^[\p{L} .'-]+$/u.test(words) && /\p{L}{4}|^(?:yes|no|odd)$/iu.test(words);
  if (isWordy && !/^infinity$/i.test(words)) return { type: 'words', latex: words };
  const latex = tidyLatex(source);
  const isProse = (latex.match(/(?<![\\A-Za-z{])[A-Za-z]{3,} [A-Za-z]{2,}/g)?.length ?? 0) > 1;
  return latex && !isProse && hasMatchingBraces(latex) ? { type: 'formula', latex } : undefined;
}

/** Whether the reply's answer is the reference, or else the two as math-verify should get them. */
export function settleMath({ latex: reference }: MathReference, reply: string): boolean | LatexPair {
  const answer = tidyLatex(readAnswer(reply, mathReader) ?? '');
  return answer !== '' && (settlePair(reference, answer) ?? { reference, answer });
}

/** Undefined where it takes computer algebra to tell. */
export function settlePair(reference: string, answer: string): boolean | undefined {
  if (withoutSpacing(reference) === withoutSpacing(answer)) return true;
  const [expected, given] = [plainNumber(reference), plainNumber(answer)];
  if (expected && given) return areEqual(expected, given);
  // math-verify drops the subscript that names a base, and so takes 11 in base 2 for 11 in base 3.
  const [, digits, base] = IN_A_BASE.exec(reference) ?? [];
  const [, otherDigits, otherBase] = IN_A_BASE.exec(answer) ?? [];
  if (!digits || !otherDigits || !(base || otherBase) || !/\d/.test(digits)) return undefined;
  return digits === otherDigits && (otherBase ?? base) === (base ?? '10');
}

/** Units go here, since math-verify's own rule also takes the variables off `2ab` and `6t`. */
export function tidyLatex(written: string): string {
  const spelt = plainCharacters(written)
    .replace(/(?<=\d)(?:\{,\}|,\\! ?|\\,)(?=\d{3}(?!\d))/g, '')
    .replace(/√ ?(\d+)/g, '\\sqrt{$1}')
    .replace(/[^\0-\x7f]/g, (character) => SYMBOLS[character] ?? character)
    .replace(/\\?\$|(?<!\\)\\[()[\]]|~/g, '')
    .replace(/(?<![\\A-Za-z])(pi|sin|cos|tan|cot|sec|csc|log|ln)(?![A-Za-z])(?![^{}]{0,9}\}$)/g, '\\$1');
  const [exact = '', approximate = ''] = withoutLayout(spelt).replace(/\s+/g, ' ').split('\\approx');
  const bare = (/^ ?[A-Za-z]? ?$/.test(exact) && approximate ? approximate : exact)
    .trim()
    .replace(/(?<!\.)\.$/, '')
    .replace(/,? ?(?:\\text\{ ?(?:or|and) ?\}|\b(?:or|and)\b) ?/g, ', ')
    .replace(UNIT, '');
  return (
    unwrapText(bare, ' ')
      .replace(
        /(\\(?:sin|cos|tan|cot|sec|csc)(?:\^\{?\d\}?)?) ?(?:\( ?([\d.]+)° ?\)|([\d.]+)°)/g,
        '$1(\\frac{$2$3\\pi}{180})',
      )
      .replace(/°[CF]?/g, '')
      .replace(/\\sqrt ?(\d)/g, '\\sqrt{$1}')
      .replace(/\\?sqrt ?\(((?:[^()]|\([^()]{0,100}\)){1,100})\)/g, '\\sqrt{$1}')
      // math-verify takes only a capital I for the imaginary unit.
      .replace(/(?<![A-Za-z\\_])i(?![A-Za-z_])/g, 'I')
      .replace(/ {2,}/g, ' ')
      .trim()
  );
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

function hasMatchingBraces(latex: string): boolean {
  const bare = latex.replace(/\\[{}\\]/g, '');
  return bare.split('{').length === bare.split('}').length;
}
