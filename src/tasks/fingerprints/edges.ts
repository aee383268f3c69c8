// Where in a longer text a copied prompt may begin and end. Were that anywhere, "Sort 3, 1" would be found in
// "Sort 3, 1, 2", and the prints would be larger than the content.
import { Kind, kindOf } from './characters.ts';

export const BEGINS = 1;
export const ENDS = 2;

const STOPS = '.?!。';
const QUOTES = '"\'`“”‘’「」『』';
/** The marks of a list or a comment that open a line, under any others and those of a quote. */
const BULLET = /(?:^|\n)[-*+#/•%;> \t]*[-*+#/•%;]$/;

/** What may happen between two visible characters of one line, which only spaces separate. */
export function edgeBetween(text: string, before: number, after: number): number {
  const [left, right] = [text.charAt(before), text.charAt(after)];
  const [leftKind, rightKind] = [kindAt(text, before), kindAt(text, after)];
  const isSpaced = after > before + 1;
  const isWordNext = isWordAt(text, after + 1);

  const isInNumber = !isSpaced && rightKind === Kind.digit && (left === '.' || kindAt(text, before - 1) === Kind.digit);
  if ((STOPS.includes(left) || left === ':') && !isInNumber) return BEGINS | ENDS;

  const isApostrophe = !isSpaced && "'’".includes(left) && isWordAt(text, before - 1) && isWordAt(text, after);
  const opensWord = rightKind === Kind.capital && (isSpaced || leftKind === Kind.other);
  const begins =
    opensWord ||
    (rightKind === Kind.capital && leftKind !== Kind.capital && kindAt(text, after + 1) === Kind.letter) ||
    (QUOTES.includes(left) && !isApostrophe) ||
    '>】、'.includes(left) ||
    (isSpaced && (rightKind === Kind.ideograph || ')]|'.includes(left))) ||
    (isSpaced && leftKind === Kind.other && BULLET.test(text.slice(Math.max(0, before - 8), before + 1)));

  const ends =
    (opensWord && isSpaced && (leftKind === Kind.digit || '$)]}"”'.includes(left))) ||
    (left === '=' && isSpaced) ||
    ((right === '.' || QUOTES.includes(right)) && !isWordNext && !isSpaced) ||
    '?。'.includes(right) ||
    ('<['.includes(right) && /[/|]/.test(text.charAt(after + 1))) ||
    (right === '|' && isSpaced && text.trimEnd().endsWith('|'));
  return (begins ? BEGINS : 0) | (ends ? ENDS : 0);
}

function kindAt(text: string, at: number): number {
  return at >= 0 && at < text.length ? kindOf(text.charCodeAt(at)) : Kind.lineBreak;
}

function isWordAt(text: string, at: number): boolean {
  const kind = kindAt(text, at);
  return kind === Kind.letter || kind === Kind.capital || kind === Kind.digit;
}
