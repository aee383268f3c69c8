import { isHedge, isList, isNegated } from './hedges.ts';
import { plainCharacters, unwrapText, withoutLayout } from './notation.ts';
import type { Reader, Reading } from './precedence.ts';

const WINDOW = 2000;
const LETTER_ALONE = /^[\s(*["'`:$]{0,12}([A-Z])[\s)*\]"'`.:$}。,]{0,12}$/i;
const CAPITAL = /(?<![A-Za-z\d°\\_^]|[A-Za-z]['’])[A-Z](?![A-Za-z\d_^]|['’][a-z])/g;
/** A capital after these is a unit or part of a name. */
const NO_OPTION_BEFORE =
  /(?:[\d°] |[a-z\d]\/|[a-z]-|\b(?:[Vv]itamin|[Tt]ype|[Hh]epatitis|[Gg]roup|[Pp]oint|[Ll]et) |[A-Z]\.)$/;
/** A capital before these is a variable, an abbreviation, or the English "A" or "I". */
const NO_OPTION_AFTER =
  /^.(?: ?[=≈]|\(\w{1,3}\)|-[a-z]|\.[A-Z]\.|\/[a-z])|^[AI] (?!is\b|or\b|and\b|because\b|seems\b|looks\b)[a-z]|^I(?:,| and) II/;
const NAMED_BEFORE = /(?:\b(?:option|choice)s? \(?|选项?\s?)[*]{0,2}$/i;
const LISTED_OPTION = /^[\s(*-]{0,6}[A-Z][).:、][\s*]/;
const DISMISSED = /^[)*]{0,3} ?(?:is|are|was|项|选项)? ?(?:not\b|wrong|incorrect|false|错|有误|不)/;
const NONE = /^[\s(:*]*(?:[Nn]one|[Nn]either|[Cc]annot|[Nn]ot (?:listed|among|given)|[A-J]{2,6}\b)/;

type Mention = RegExpExecArray;

/** The letter of a text that is nothing else, such as `(b)` or `\text{B}`, as a capital. */
export function letterAlone(text: string): string | undefined {
  return text.length > 60 ? undefined : LETTER_ALONE.exec(plainText(text))?.[1]?.toUpperCase();
}

/** Reads options from A to `lastLetter`. A later capital counts only where it stands alone. */
export function choiceReader(lastLetter = 'J'): Reader {
  const mentionsIn = (text: string): Mention[] =>
    [...text.matchAll(CAPITAL)].filter(({ 0: letter, index }) => {
      const [before, from] = [text.slice(Math.max(0, index - 12), index), text.slice(index, index + 16)];
      const isOption = letter <= lastLetter && !NO_OPTION_BEFORE.test(before) && !NO_OPTION_AFTER.test(from);
      return isOption && !isNegated(text, index);
    });

  /** Once a text has said which it picks, it may go on to discuss the others. */
  const firstPicked = (claim: string, within: number): Reading => {
    const mentions = mentionsIn(claim);
    const [first] = mentions;
    if (!first || first.index >= within) return undefined;
    const rival = mentions.find(([letter]) => letter !== first[0]);
    const [paragraph = ''] = claim.split(/\n\s*\n/, 1);
    return rival && (areRivals(first, rival) || listsOptions(paragraph)) ? null : first[0];
  };

  return {
    marked(content) {
      const text = plainText(content.slice(0, WINDOW)).trim();
      return letterAlone(text) ?? (NONE.test(text) ? null : firstPicked(text, text.length));
    },

    stated(rest) {
      const claim = plainText(rest.slice(0, WINDOW)).replace(/^[\s:*]+/, '');
      const [sentence = ''] = claim.split(/\n|[.。](?:\s|$)/, 1);
      if (NONE.test(sentence)) return null;
      const picked = firstPicked(claim, sentence.length);
      return picked === undefined
        ? (letterAlone(sentence) ?? /^\(([a-j])\)(?!,? (?:or|and)\b)/.exec(claim)?.[1]?.toUpperCase())
        : picked;
    },

    last(whole) {
      const alone = letterAlone(whole.trim());
      if (alone) return alone;
      const opening = plainText(whole.slice(0, WINDOW)).trim();
      const text = plainText(whole.slice(-WINDOW));
      const [firstLine = '', lastLine = ''] = [opening.split('\n', 1)[0], text.trim().split('\n').at(-1)];
      const opensWithPick = (LISTED_OPTION.test(opening) && !listsOptions(opening)) || letterAlone(firstLine);
      if (opensWithPick && !letterAlone(lastLine)) return firstPicked(opening, 8) ?? null;

      const all = mentionsIn(text);
      const mentions = all.filter(({ index }) => !DISMISSED.test(text.slice(index + 1, index + 24)));
      const named = mentions.filter((mention) => isNamed(mention) || mention.index >= text.trimEnd().length - 4);
      const last = named.at(-1) ?? mentions.at(-1);
      if (!last) return undefined;
      const previous = mentions.findLast(({ 0: letter, index }) => index < last.index && letter !== last[0]);
      // The last line of a list of the options is no choice.
      const line = text.slice(text.lastIndexOf('\n', last.index) + 1);
      const isListed =
        LISTED_OPTION.test(line) && listsOptions(text) && all.find(([letter]) => letter === last[0]) === last;
      return previous && (isListed || areRivals(previous, last)) ? null : last[0];
    },
  };
}

function plainText(text: string): string {
  return unwrapText(withoutLayout(plainCharacters(text)))
    .replace(/\\[()[\]]|\$/g, '')
    .replace(/ {2,}/g, ' ');
}

function isNamed({ input: text, index }: Mention): boolean {
  return (
    (text[index - 1] === '(' && text[index + 1] === ')') ||
    NAMED_BEFORE.test(text.slice(Math.max(0, index - 14), index))
  );
}

function listsOptions(text: string): boolean {
  return (
    new Set(text.split('\n').flatMap((line) => LISTED_OPTION.exec(line)?.[0].replace(/[^A-Z]/g, '') ?? [])).size > 1
  );
}

function areRivals({ input: text, index: start }: Mention, { index: end }: Mention): boolean {
  const gap = text.slice(start + 1, end);
  if (isHedge(gap) || /^[^.\n]{0,60}\bor (?:option )?[(*]{0,3}$/.test(gap)) return true;
  // In "B, and C is too small", the second letter begins a clause of its own.
  const beginsClause =
    gap.includes(',') && /^[)*]{0,3} (?:is|has|was|would|does)\b/.test(text.slice(end + 1, end + 12));
  return !beginsClause && (isList(gap) || /^[\s()*+-]{0,8}$/.test(gap.replace(/\n\s*\n/, 'x')));
}
