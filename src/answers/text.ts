import { plainCharacters, unwrapText, withoutLayout } from './notation.ts';
import type { Reader } from './precedence.ts';

const WINDOW = 2000;
const END_OF_ANSWER = new RegExp(
  [
    String.raw`(?<!\b(?:[A-Z]|St|Mt|Mrs?|Ms|Dr|Jr|Sr|vs|Inc|Co|Prof))[.!?][*"'”]{0,3} (?=[A-Z])|\. (?=(?:It|This|That|The)\b)`,
    String.raw`,? (?:because|since)\b|, (?:as(?! well)|which|so|given)\b|(?<=\*\*),? (?=the\b|an?\b)| (?=\()|(?:(?<=\b[Yy]es)|(?<=\b[Nn]o)), |"(?=,? ?["}])`,
    '。|[,，] ?(?:因为|它|这)',
  ].join('|'),
);
const SECOND_THOUGHT = /^[\s.,!?。*"'”(]*(?:(?:or|maybe|perhaps|possibly|alternatively)\b(?! you)|或)/i;
const OPENING = /^[\s"'“‘「《`*_$:]+/;
const CLOSING = /[\s"'”’」》`*_$.!?,;:。]/;

export const textReader: Reader = {
  marked: (content) => (content.length > WINDOW ? null : withoutLatex(content).trim() || undefined),

  stated(rest) {
    const claim = rest.slice(0, WINDOW).replace(/^[\s:：*]+(?:(?:indeed|actually|clearly|therefore) )?/, '');
    const [line = ''] = claim.split('\n', 1);
    const [answer = ''] = line.split(END_OF_ANSWER, 1);
    return SECOND_THOUGHT.test(claim.slice(answer.length)) ? null : bare(withoutLatex(answer)) || undefined;
  },

  last(text) {
    const line = text.slice(text.trimEnd().lastIndexOf('\n') + 1).trim();
    return line.length > WINDOW ? null : bare(line) || undefined;
  },
};

/** For an answer that has a full stop or brackets in it, such as "Gen. Robert Lee", and so would be cut short. */
export const wholeLineReader: Reader = {
  ...textReader,
  stated: (rest) =>
    textReader.stated(rest) &&
    rest
      .slice(0, WINDOW)
      .replace(/^[\s:：*]+/, '')
      .split('\n', 1)[0],
};

/** What is left of a short answer without its case, its articles, its quotes and its closing punctuation. */
export function comparable(answer: string): string {
  const words = bare(withoutLatex(plainCharacters(answer)))
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replaceAll('’', "'");
  // A closing "a" is no article, or "vitamin A" would equal "vitamin".
  return words.replace(/(?<=^| )(?:an?|the) (?!(?:or|and) )/g, '').replace(OPENING, '') || answer.trim();
}

function withoutLatex(text: string): string {
  return unwrapText(withoutLayout(text)).replace(/\\[()[\]]|\\(?=[&#_])/g, '');
}

function bare(text: string): string {
  let end = text.length;
  while (end > 0 && CLOSING.test(text.charAt(end - 1))) end -= 1;
  return text.slice(0, end).replace(OPENING, '');
}
