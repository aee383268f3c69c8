import { markedAnswer } from './final-answer.ts';

/** Exact, so that 0.1 equals 1/10 and integers beyond 2^53 keep their last digits. */
export interface Rational {
  numerator: bigint;
  denominator: bigint;
}

const DECIMAL = String.raw`(?:(?:\d{1,3}(?:,\d{3}){1,300}(?!\d)|\d{1,1000})(?:\.\d{1,1000})?|(?<![\d.\p{L}])\.\d{1,1000})(?:[eE][+-]?\d{1,3}(?!\d))?`;
// A dash after a word, a digit or a bracket is a subtraction or a range, not a sign.
const SIGN = String.raw`(?<![\p{Script=Latin}\d)\]-])-`;
const NUMBER = new RegExp(String.raw`(${SIGN})?\p{Sc}?(${DECIMAL})(?: ?/ ?(${DECIMAL}))?`, 'gu');
// A spreadsheet set to German or French saves 3,5 and 1.234,5 and 1 234. Their last group is not their value.
const OTHER_CONVENTION =
  /^\s{0,9}\p{Sc}? ?[-−]?(?:\d{1,20},(?:\d{1,2}|\d{4,20})|0,\d{3}|\d{1,3}(?:[ '’\u00a0\u202f]\d{3}){1,9}(?:[.,]\d{1,20})?|\d{1,3}(?:\.\d{3}){1,9}(?:,\d{1,20}|\.\d{3}))\s?[%\p{Sc}]?\s{0,9}$/u;

/** The number that a text gives as its result: the marked one if there is one, else the last. */
export function finalNumber(text: string): Rational | undefined {
  if (OTHER_CONVENTION.test(text)) return undefined;
  const marked = markedAnswer(text, /\p{N}/u);
  const spelt = marked === undefined ? numbersIn(plainNotation(text)).at(-1) : soleNumber(marked);
  if (!spelt) return undefined;
  const [, minus, top = '', bottom] = spelt;
  if (!minus && !bottom) return parseDecimal(top);
  const [dividend, divisor] = [parseDecimal(top), parseDecimal(bottom ?? '1')];
  const numerator = dividend.numerator * divisor.denominator * (minus ? -1n : 1n);
  const denominator = dividend.denominator * divisor.numerator;
  return denominator === 0n ? undefined : { numerator, denominator };
}

export function areEqual(a: Rational, b: Rational): boolean {
  return a.numerator * b.denominator === b.numerator * a.denominator;
}

/** A mark holds one number, and perhaps its unit. To pick one out of `2\sqrt{3}` or `5 or 6` would reward a wrong answer. */
function soleNumber(marked: string): RegExpMatchArray | undefined {
  if (/\d[²³¹⁰⁴-⁹]/.test(marked)) return undefined;
  const value = plainNotation(marked.slice(marked.lastIndexOf('=') + 1))
    .replace(/^\s{0,9}- /, '-')
    .replace(/\^\{?\\circ\}?|(?<=[a-z]\}?)\^\{?[23]\}?/gi, '');
  const [only, ...others] = numbersIn(value);
  return others.length === 0 && !/[\^√π±<>]|\\(sqrt|pi|pm|times|cdot|log|ln|[dt]?frac|[lg]eq?|neq?)\b/.test(value)
    ? only
    : undefined;
}

/** Not `matchAll`, which copies the pattern each time, at more cost than the search. */
function numbersIn(text: string): RegExpExecArray[] {
  const numbers = [];
  for (let found = NUMBER.exec(text); found; found = NUMBER.exec(text)) numbers.push(found);
  return numbers;
}

function plainNotation(text: string): string {
  if (!/[\\{\x80-\uffff]/.test(text)) return text;
  return (
    text
      // NFKC turns full-width digits into ASCII, but would also turn the 2 of "m²" into a digit.
      .replace(/[²³¹⁰⁴-⁹]/g, '')
      // A full-width comma separates the items of a list, unless it groups full-width digits.
      .replace(/(?<![０-９])，|，(?![０-９]{3})/g, ', ')
      .normalize('NFKC')
      .replace(/[−–]/g, '-')
      .replaceAll('⁄', '/')
      .replace(/\{,\}|,\\!|\\,(?=\d{3})/g, ',')
      .replaceAll('\\$', '$')
      .replace(/\\[dt]?frac ?(\d) ?(\d)/g, '\\frac{$1}{$2}')
      .replace(
        /(?<![\d.])(\d{1,9}) ?\\[dt]?frac\{(\d{1,6})\}\{(\d{1,6})\}/g,
        (_, whole, top, bottom) => `${whole * bottom + Number(top)}/${bottom}`,
      )
      .replace(/\\[dt]?frac\{([^{}]{1,100})\}\{([^{}]{1,100})\}/g, '$1/$2')
  );
}

function parseDecimal(spelling: string): Rational {
  if (/^\d+$/.test(spelling)) return { numerator: BigInt(spelling), denominator: 1n };
  const [mantissa = '', exponent = '0'] = spelling.replaceAll(',', '').split(/e/i);
  const [whole = '', fraction = ''] = mantissa.split('.');
  const power = Number(exponent) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  const digits = BigInt(whole + fraction);
  return power < 0 ? { numerator: digits, denominator: scale } : { numerator: digits * scale, denominator: 1n };
}
