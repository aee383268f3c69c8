// What may stand between two answers that are offered side by side.

import { unwrapText, withoutLayout } from './notation.ts';

const LONGEST_GAP = 60;
const DOUBT = /\b(?:or|maybe|perhaps|possibly|alternatively|could|might|may)\b|或者?是?|也可能是?|还是/gi;
const FILLER =
  /\b(?:and|but|though|although|else|I think|well|it's|it|is|also|be|even|probably|option|choice)\b|\b[a-z] ?=/gi;
const CONJUNCTION = /[,;&/|、和与]|\band\b/i;
const NEGATION =
  /(?:\b(?:can)?not|n't|\bnor|\bneither|\brule out|\banything but|不是|不选)(?: be)?(?: option| choice)?[ (*$]*$/i;

/** As in "5 or 6", "5 cm or 6 cm" and "B, but it could also be C". */
export function isHedge(gap: string): boolean {
  const words = wordsOf(gap)?.replace(/^[\s$]*(?:[A-Za-z]+ ){1,2}(?=\s*or\b)/, '');
  return words !== undefined && words.search(DOUBT) >= 0 && isBlank(words.replace(DOUBT, '').replace(FILLER, ''));
}

/** As in "5, 6" and "x = 5 and y = 6". */
export function isList(gap: string): boolean {
  const words = wordsOf(gap);
  if (words === undefined || !CONJUNCTION.test(words) || /\. /.test(words)) return false;
  return isBlank(words.replace(/\band\b|[和与]|\b(?:option|choice)\b|\b[a-z] ?=/gi, ''));
}

export function isNegated(text: string, index: number): boolean {
  return NEGATION.test(text.slice(Math.max(0, index - 24), index));
}

function wordsOf(gap: string): string | undefined {
  return gap.length > LONGEST_GAP ? undefined : unwrapText(withoutLayout(gap), ' ');
}

function isBlank(text: string): boolean {
  return !/[\p{L}\d=]/u.test(text);
}
