// Gives a formula one spelling, and the one that math-verify reads correctly.

import { plainCharacters, unwrapText, withoutLayout } from '../../answers/notation.ts';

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
  '∅': '\\emptyset ',
  或: ', ',
  和: ', ',
  '√': '\\sqrt',
};
const NO_UNIT = String.raw`(?! ?(?:[abeijknxyz] ?\}|[AaPp]\.?[Mm]\b)|[^{}]{0,40}\b(?:or|not|more|less|least|most|thousand|[mb]illion)\b)`;
const POWER = String.raw`(?: ?\^ ?(?:\{-?[1-3]\}|[23]))?`;
const TEXT_UNIT = String.raw` ?/? ?\\(?:text|textrm|mathrm|mbox)\{${NO_UNIT}[^{}\d\\^]{1,40}${POWER}\}${POWER}`;
const BARE_UNIT = ` (?!sqrt|sin|cos|tan|cot|sec|csc|log|inf|and|not|thousand|[mb]illion)(?:[a-z]{4,20}|[kcm]m|kg|ft)${POWER}`;
/** math-verify's own rule for units also takes the variables off `2ab` and `6t`. */
const UNIT = new RegExp(
  String.raw`(?<=[\d})°]|\\pi)(?:(?:${TEXT_UNIT}){1,3}|(?:${BARE_UNIT}){1,2}| \([a-z]{3}[a-z ]{0,40}\))(?= ?(?:,|$))`,
  'g',
);
/** The ways of putting several values side by side. math-verify would add `1 \quad 4` up. */
const SEPARATOR =
  /,? ?(?:\\text\{ ?(?:or|and) ?\}|\b(?:or|and)\b|\\(?:lor|vee)\b) ?|(?<=\d)(?<![_^]\d) (?=\d+(?![\d/])|[a-z] ?=)/g;
const ANGLE = /(\\(?:sin|cos|tan|cot|sec|csc)(?:\^\{?\d\}?)?) ?(?:\( ?([\d.]+)° ?\)|([\d.]+)°)/g;

export function tidyLatex(written: string): string {
  const spelt = plainCharacters(written)
    .replace(/^\s*\\text(?:bf)?\{ ?\([A-E]\) ?\}(?=.*[\d\\])/, '')
    .replace(/(?<=\d)(?<![_^]\d)(?:\{,\}|,\\! ?|\\,| )(?=\d{3}(?![\d/]))/g, '')
    .replace(/√ ?(\d+(?:\.\d+)?)/g, '\\sqrt{$1}')
    .replace(/[^\0-\x7f]/g, (character) => SYMBOLS[character] ?? character)
    .replace(/\\?\$|(?<!\\)\\[()[\]]|~/g, '')
    .replace(/(?<![\\A-Za-z])(pi|sin|cos|tan|cot|sec|csc|log|ln)(?![A-Za-z])(?![^{}]{0,9}\}$)/g, '\\$1')
    .replace(/(?<=[)\]]) ?U ?(?=[([])/g, '\\cup ')
    .replace(/\\([lr])angle/g, (_, side) => (side === 'l' ? '(' : ')'))
    .replaceAll('\\varnothing', '\\emptyset');
  const [exact = '', approximate = ''] = withoutLayout(spelt).replace(/\s+/g, ' ').split('\\approx');
  const bare = (/^ ?[A-Za-z]? ?$/.test(exact) && approximate ? approximate : exact)
    .trim()
    .replace(/(?<!\.)\.$/, '')
    .replace(
      /^([a-z]) ?(>|\\geq?) ?([^,]{1,40}?) ?(?:\\text\{ ?and ?\}|\band\b) ?\1 ?(?=<|\\le)/,
      (_, name, sign, bound) => `${bound} ${sign === '>' ? '<' : '\\le'} ${name} `,
    )
    .replace(SEPARATOR, ', ')
    .replace(UNIT, '');
  return withCapitalI(unwrapText(bare, ' '))
    .replace(ANGLE, '$1(\\frac{$2$3\\pi}{180})')
    .replaceAll('°,', ', ')
    .replace(/°[CF]?/g, '')
    .replace(/(\d{0,20})\.(\d{0,20})\\overline\{(\d{1,20})\}/g, repeatingDecimal)
    .replace(/\\sqrt ?(\d)/g, '\\sqrt{$1}')
    .replace(/\\?sqrt ?\(((?:[^()]|\([^()]{0,100}\)){1,100})\)/g, '\\sqrt{$1}')
    .replace(/ {2,}/g, ' ')
    .trim();
}

/** math-verify takes only a capital I for the imaginary unit. */
function withCapitalI(latex: string): string {
  return latex.replace(/(?<![A-Za-z\\_])i(?![A-Za-z_])/g, 'I');
}

function repeatingDecimal(_: string, whole: string, fixed: string, period: string): string {
  const numerator = BigInt(whole + fixed + period) - BigInt(whole + fixed);
  return `\\frac{${numerator}}{${'9'.repeat(period.length)}${'0'.repeat(fixed.length)}}`;
}
