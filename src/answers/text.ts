import { plainCharacters, unwrapText } from './notation.ts';
import type { Reader } from './precedence.ts';

const WINDOW = 2000;
const END_OF_ANSWER =
  /(?<!\b(?:[A-Z]|St|Mt|Mrs?|Ms|Dr|Jr|Sr|vs|Inc|Co|Prof))[.!?][*"'”]{0,3} (?=[A-Z])|。|,? (?:because|since)\b|, (?:as|which|so|given)\b|, ?因为/;
const SECOND_THOUGHT = /^[\s.,!?。*"'”(]*(?:(?:or|maybe|perhaps|possibly|alternatively)\b|或)/i;
const OPENING = /^[\s"'“‘「《`*_$:]+/;
const CLOSING = /[\s"'”’」》`*_$.!?,;:。]/;

export const textReader: Reader = {
  marked: (content) => (content.length > WINDOW ? null : unwrapText(content).trim() || undefined),

  stated(rest) {
    const claim = rest.slice(0, WINDOW).replace(/^[\s:：*]+/, '');
    const [line = ''] = claim.split('\n', 1);
    const [answer = ''] = line.split(END_OF_ANSWER, 1);
    return SECOND_THOUGHT.test(claim.slice(answer.length)) ? null : bare(answer) || undefined;
  },

  last(text) {
    const line = text.slice(text.trimEnd().lastIndexOf('\n') + 1).trim();
    return line.length > WINDOW ? null : bare(line) || undefined;
  },
};

/** What is left of a short answer without its case, its articles, its quotes and its closing punctuation. */
export function comparable(answer: string): string {
  const words = bare(unwrapText(plainCharacters(answer)))
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replaceAll('’', "'");
  // A closing "a" is no article, or "vitamin A" would equal "vitamin".
  return words.replace(/(?<=^| )(?:an?|the) (?!(?:or|and) )/g, '').replace(OPENING, '') || answer.trim();
}

function bare(text: string): string {
  let end = text.length;
  while (end > 0 && CLOSING.test(text.charAt(end - 1))) end -= 1;
  return text.slice(0, end).replace(OPENING, '');
}
