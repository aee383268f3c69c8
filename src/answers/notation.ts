/** Sorting a run of combining marks takes quadratic time, so Unicode's stream-safe format breaks it after every 30. */
const LONG_RUN_OF_MARKS = /[\p{M}\uff9e\uff9f]{30}(?=[\p{M}\uff9e\uff9f])/gu;
const GRAPHEME_JOINER = '\u034f';

export function normalized(text: string, form: 'NFC' | 'NFKC'): string {
  return /[^\0-\x7f]/.test(text) ? text.replace(LONG_RUN_OF_MARKS, `$&${GRAPHEME_JOINER}`).normalize(form) : text;
}

/** NFKC, except that a power stays a power, and `1½` does not become `11/2`. */
export function plainCharacters(text: string): string {
  if (!/[^\0-\x7f]/.test(text)) return text;
  const guarded = text
    .replace(/[⁻⁰¹²³⁴-⁹]+/g, '^{$&}')
    .replace(/[₀-₉]+/g, '_{$&}')
    .replace(/[¼-¾⅐-⅞]/g, ' $&')
    // A full-width comma separates the items of a list, unless it groups full-width digits.
    .replace(/(?<![０-９])，|，(?![０-９]{3})/g, ', ');
  return normalized(guarded, 'NFKC').replace(/[−–]/g, '-').replaceAll('⁄', '/');
}

/** Markdown's asterisks go, and Python's become a power. */
export function withoutEmphasis(text: string): string {
  return text.replace(/(?<=[\d)]|\b[a-z])\*\*(?=[\d(])/g, '^').replace(/\*\*|__|`/g, '');
}

const TEXT_COMMAND = String.raw`\\(?:text(?:bf|it|rm|tt|sf|normal)?|math(?:rm|bf|it|sf)|mbox|boldsymbol)`;
const WRAPPED_TEXT = new RegExp(String.raw`${TEXT_COMMAND} ?\{([^{}]{0,500})\}`, 'g');

/** Replaces each `\text{...}` and its like with what it holds, and `padding` on both sides. */
export function unwrapText(latex: string, padding = ''): string {
  const unwrap = (text: string) => text.replace(WRAPPED_TEXT, `${padding}$1${padding}`);
  return unwrap(unwrap(latex));
}

/** Drops the commands that only space or size what is written. Digits that they group are joined by plain commas. */
export function withoutLayout(latex: string): string {
  return latex
    .replace(/\{,\}|,\\! ?|(?<=\d)\\,(?=\d{3}(?!\d))/g, ',')
    .replace(
      /(?<=-)\\[,!]|\\(?:text)?color\{\w{1,20}\}|\\(?:bf|rm|it|[Ll]arge|square|blacksquare|qed)(?![A-Za-z])/g,
      '',
    )
    .replace(/\\\\|\\[,;:! ]|\\(?:q?quad|displaystyle)(?![A-Za-z])/g, (command) => (command === '\\\\' ? command : ' '))
    .replace(/\\(?:left|right|[bB]igg?[lr]?)(?![A-Za-z])/g, '')
    .replace(/\\(?:mathbf|boldsymbol)\{((?:[^{}]{0,100}\{[^{}]{0,100}\}){1,6}[^{}]{0,100})\}/g, '$1')
    .replace(/\\[dtc]frac/g, '\\frac')
    .replace(
      /\\frac ?(\d|\\pi|\{[^{}]{1,100}\}) ?(\d|\\pi|\{)/g,
      (_, top, bottom) => `\\frac${braced(top)}${braced(bottom)}`,
    )
    .replace(/\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree/g, '°')
    .replaceAll('\\%', '%');
}

function braced(argument: string): string {
  return argument.startsWith('{') ? argument : `{${argument}}`;
}
