// Finds the numbers in a text, and tells one that stands alone from one that is part of an expression.

import { plainCharacters, unwrapText, withoutEmphasis, withoutLayout } from './notation.ts';
import { product, rational, spell, sum } from './rational.ts';

export type Numeral = RegExpExecArray;

const DECIMAL = String.raw`(?:(?:\d{1,3}(?:,\d{3}){1,300}(?!\d)|\d{1,1000})(?:\.\d{1,1000})?|(?<![\d.\p{L}])\.\d{1,1000})(?:[eE][+-]?\d{1,3}(?!\d))?`;
// A dash after a word, a digit or a bracket is a subtraction or a range, not a sign.
const SIGN = String.raw`(?<![\p{Script=Latin}\d)\]}-])-`;
// The 千 of 千克 and 千米 belongs to the unit, as "kilo" does.
const CHINESE_SCALE = '(?:万亿|[十百千]?[万萬亿億]|千(?![克米瓦卡焦帕伏赫升字])|百(?![分帕]))';
const NUMERAL = new RegExp(
  String.raw`(?<minus>${SIGN})?\p{Sc}?(?:(?<whole>\d{1,9}) (?=\d{1,6}/\d{1,6}(?![\d/]|\.\d)))?` +
    `(?<digits>${DECIMAL}(?: ?/ ?-?${DECIMAL})?)` +
    String.raw`(?: ?[×x*] ?10 ?\^ ?(?:\{ ?(?<bracedPower>[+-]?\d{1,3}) ?\}|(?<power>[+-]?\d{1,3})(?!\d)))?` +
    String.raw`(?: (?<scale>hundred|thousand|million|billion|trillion)\b| ?(?<chinese>${CHINESE_SCALE}(?:\d{1,4}${CHINESE_SCALE}){0,4}\d{0,4}))?`,
  'gu',
);
const POWERS: Record<string, number> = {
  hundred: 2,
  thousand: 3,
  million: 6,
  billion: 9,
  trillion: 12,
  十: 1,
  百: 2,
  千: 3,
  万: 4,
  萬: 4,
  亿: 8,
  億: 8,
};

/** These may touch their number, as in `5kg`. Other letters there are variables. */
const UNIT =
  '(?:[kcmn]?m|[km]?g|m?[lL]|ft|in|yd|mi|mph|kph|kmh|lbs?|oz|mins?|hrs?|secs?|ms|[kKMGT]?(?:[BW]|bps)|[KMGT]b|k?Hz|k?cal|k?J|kWh)';
const UNIT_WITH_POWER = new RegExp(
  String.raw`(?<![A-Za-z\\])(${UNIT}|(?<=[ /])s|feet|inches|(?:unit|[a-z]{0,5}met(?:er|re)|mile|yard)s?) ?\^(?:\{-?[1-3]\}|-?[1-3](?!\d))`,
  'g',
);
const TEXT = String.raw`\\(?:text|mathrm)\{[^{}\d]{1,20}`;
/** Such as `\frac{\text{m}}{\text{s}}`, `\text{N} \cdot \text{m}` and `\mathrm{m s^{-1}}`. */
const COMPOUND_UNIT = new RegExp(
  String.raw`(?<=\d) {0,3}(?:\\frac\{${TEXT}\}\}\{${TEXT}\}(?:\^\d)?\}|${TEXT}\} ?\\cdot ?${TEXT}\}|${TEXT}\^\{-?\d\}\})`,
  'g',
);
const VARIABLE = String.raw`(?<![A-Za-z'’\\])[a-z](?![A-Za-z]| [A-Za-z]{2})`;
const OPERATOR = '(?:[-+*×÷/≤≥≠]|[<>]=?)';
const JOINED_BEFORE = new RegExp(
  [
    String.raw`(?:[\d)}π!]|${VARIABLE}) ?${OPERATOR} ?[({]*`,
    String.raw`(?:[\^√±∓≤≥≠×÷π]|[\w})]_|\\(?![a-zA-Z]*arrow|implies|therefore|to\b)[A-Za-z]+|\b(?:sqrt|log|ln|sin|cos|tan)) ?[({[]*`,
    String.raw`[}\]]\{|\d[:,.]|\d : |\d x |\d|(?<![A-Za-z])[A-Za-z]\(?`,
  ]
    .map((pattern) => `(?:${pattern})$`)
    .join('|'),
);
const JOINED_AFTER = new RegExp(
  [
    String.raw`^ ?(?:[\^√π±]|_[\d{]|\\(?!end|[a-zA-Z]*arrow|implies|checkmark)[A-Za-z]|\}\{|(?:pi|sqrt)\b)`,
    String.raw`^°? ?${OPERATOR} ?(?:[\d(\\π√]|(?![hsdmg]\b)${VARIABLE})`,
    String.raw`^(?:[:,.]\d| : \d| x \d|\.\\|\d|\([\d\\a-z][^A-Za-z]| \d{3}(?!\d))`,
    String.raw`^(?!(?:${UNIT}|[shAJKNV]|st|nd|rd|th|[ap]\.?m|[AP]M)\b|[A-Za-z]{4})[A-Za-z]`,
    String.raw`^ (?![mgshltd]|[ap]\.m)${VARIABLE}`,
  ].join('|'),
);

/** Spells LaTeX and Unicode numbers as they would be typed, and drops what only decorates them. */
export function plainNotation(text: string): string {
  // An operation in words becomes some operator, since all that matters is that its numbers do not stand alone.
  const plain = withoutEmphasis(plainCharacters(text))
    .replace(/(?:\b[A-Z]{1,2})?\\?\$(?=\d)|\\?\$|\\[()[\]]|<\/?[a-z]{1,8}>/g, '')
    .replace(/(?:\b(?:[Nn]egative|minus) |负)(?=\d)/g, '-')
    .replace(/(?<=\d) and a half\b/g, ' 1/2')
    .replace(/(?<=\d )[TMB](?=housand|r?illion)/g, (initial) => initial.toLowerCase())
    .replace(/(?<=\d) (?:times|plus|divided by) (?=\d|the square)/g, ' × ')
    .replace(/(?<=\d) (?:squared|cubed|factorial)\b/g, '^')
    .replace(/根号|\bsquare root of /g, '√');
  const latex = plain.includes('\\') || plain.includes('{') ? plainLatex(plain) : plain;
  const spaced = latex.replace(/[ \t]{2,}|\t/g, ' ');
  if (!spaced.includes('^')) return spaced;
  return spaced.replace(UNIT_WITH_POWER, '$1').replace(/(^ ?|[^\d.,×x*/ ] ?)10(?=\^\{?-?\d)/g, '$11×10');
}

function plainLatex(text: string): string {
  return unwrapText(
    withoutLayout(text)
      .replace(COMPOUND_UNIT, '')
      .replace(/\\(?:mathbf|textbf)\{(-?[\d.,]{1,100})\}/g, '$1'),
    ' ',
  )
    .replace(/\\(?:times|cdot)(?![A-Za-z])/g, '×')
    .replace(/\\(?:Omega|mu)(?![A-Za-z])|\\end\{(?:align|equation|gather)\w{0,2}\*?\}/g, ' ')
    .replace(/\\approx(?![A-Za-z])/g, '≈')
    .replace(
      /(- ?)?\\frac\{ ?(-?)([\d.,]{1,100}) ?\}\{ ?(-?[\d.,]{1,100}) ?\}/g,
      (whole, before, minus, top, bottom) => (before && minus ? whole : `${before ?? ' '}${minus}${top}/${bottom} `),
    );
}

/** Takes plain notation. Not `matchAll`, which copies the pattern each time, at more cost than the search. */
export function numeralsIn(plain: string): Numeral[] {
  const numerals = [];
  for (let found = NUMERAL.exec(plain); found; found = NUMERAL.exec(plain)) numerals.push(found);
  return numerals;
}

export function endOf(numeral: Numeral): number {
  return numeral.index + numeral[0].length;
}

/** Null for one that is only part of something, such as the 5 of `6\sqrt{5}`, `4a-5` or `4:05`. */
export function standaloneValue(numeral: Numeral): string | null {
  const { input: text, index } = numeral;
  const [before, after] = [text.slice(Math.max(0, index - 24), index), text.slice(endOf(numeral), endOf(numeral) + 24)];
  const isGrouped = /\d $/.test(before) && /^\d{3}(?!\d)/.test(numeral[0]);
  const isInTuple = /(?:[\d}π∞]|\b[a-z]|\\[a-z]+), ?$/.test(before) && /^ ?[)\]}]/.test(after);
  if (isGrouped || isInTuple || JOINED_BEFORE.test(before) || JOINED_AFTER.test(after)) return null;

  const { minus, whole, digits = '', bracedPower, power = bracedPower, scale, chinese } = numeral.groups ?? {};
  let value = rational(digits.replaceAll(' ', ''));
  if (whole) value = sum(value, rational(whole));
  if (power) value = product(value, rational(`1e${power}`));
  if (scale) value = product(value, rational(`1e${POWERS[scale]}`));
  if (chinese) value = sum(product(value, rational(`1e${powerOf(chinese)}`)), rational(String(remainderOf(chinese))));
  return spell(minus ? product(value, rational('-1')) : value) ?? null;
}

function powerOf(scaled: string): number {
  return [...(/^\D*/.exec(scaled)?.[0] ?? '')].reduce((total, character) => total + (POWERS[character] ?? 0), 0);
}

/** What follows the first scale: the 5千 of 3万5千. A single closing digit takes the next place, so 3万5 is 35,000. */
function remainderOf(scaled: string): number {
  let [total, place] = [0, powerOf(scaled)];
  for (const [, digits = '', scale = ''] of scaled.matchAll(/(\d+)(\D*)/g)) {
    place = scale ? powerOf(scale) : digits.length === 1 ? place - 1 : 0;
    total += Number(digits) * 10 ** place;
  }
  return total;
}
