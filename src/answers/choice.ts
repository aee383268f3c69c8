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
  /^.(?: ?[=≈]|\(\w{1,3}\)|-[a-z]|\.[A-Z]\.|\/[a-z])|^[AI] (?!(?:is|or|and|but|because|since|as|with|for|in|here|given|best|which|seems|looks|fits)\b)[a-z]|^I(?:,| and) II/;
const NAMED_BEFORE = /(?:\b(?:option|choice)s? \(?|选项?\s?)[*]{0,2}$/i;
const LISTED_OPTION = /^[\s(*-]{0,6}[A-Z][).:、][\s*]/;
const DISMISSED = /^[)*]{0,3} ?(?:is|are|was|项|选项)? ?(?:not\b|too\b|wrong|incorrect|false|错|有误|不)/;
const CHOSEN_BEFORE = /\b(?:choose|pick|select|go with) (?:option )?\(?$/;
const CHOSEN_AFTER = /^\)? is (?:the )?(?:correct|right|best)\b|^项?正确/;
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
      // The article has a capital only where a sentence opens.
      const isInSentence = /[A-Za-z] $/.test(before) && /^A [a-z]/.test(from);
      const isOption =
        letter <= lastLetter && !NO_OPTION_BEFORE.test(before) && (isInSentence || !NO_OPTION_AFTER.test(from));
      return isOption && !isNegated(text, index);
    });

  /** Once a text has said which it picks, it may go on to discuss the others. */
  const firstPicked = (claim: string, within: number): Reading => {
    const mentions = mentionsIn(claim);
    const [first] = mentions;
    if (!first || first.index >= within) return undefined;
    const rival = mentions.find(([letter]) => letter !== first[0]);
    return rival && (areRivals(first, rival) || opensWithList(claim)) ? null : first[0];
  };

  return {
    marked(content) {
      const text = plainText(content.slice(0, WINDOW)).trim();
      return letterAlone(text) ?? (NONE.test(text) ? null : firstPicked(text, text.length));
    },

    stated(rest, isLabel) {
      const claim = plainText((isLabel ? rest : rest.replace(/^ A (?=[a-z])/, ' (A) ')).slice(0, WINDOW)).replace(
        /^[\s:*]+/,
        '',
      );
      const [sentence = ''] = claim.split(/\n|[.。](?:\s|$)/, 1);
      if (NONE.test(sentence) && !/\([A-J]\)/.test(sentence)) return null;
      const picked = firstPicked(claim, sentence.length);
      return picked === undefined ? (letterAlone(sentence) ?? lowerCasePick(claim)) : picked;
    },

    last(whole) {
      const alone = letterAlone(whole.trim());
      if (alone) return alone;
      if (!whole.trim().includes('\n') && /^\s*\(?[a-j]\) /.test(whole)) return lowerCasePick(whole.trim());
      const opening = plainText(whole.slice(0, WINDOW)).trim();
      const text = plainText(whole.slice(-WINDOW));
      const [firstLine = '', lastLine = ''] = [opening.split('\n', 1)[0], text.trim().split('\n').at(-1)];
      const opensWithPick = (LISTED_OPTION.test(opening) && !opensWithList(opening)) || letterAlone(firstLine);
      if (opensWithPick && !letterAlone(lastLine)) return firstPicked(opening, 8) ?? null;

      const all = mentionsIn(text);
      const mentions = all.filter((one) => !DISMISSED.test(text.slice(one.index + 1, one.index + 24)) && !isWord(one));
      const named = mentions.filter((mention) => isNamed(mention) || mention.index >= text.trimEnd().length - 4);
      const last = mentions.findLast(isChosen) ?? named.at(-1) ?? mentions.at(-1);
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
  return unwrapText(withoutLayout(plainCharacters(text).replaceAll('__', '')))
    .replace(/\\[()[\]]|\$/g, '')
    .replace(/ {2,}/g, ' ');
}

function lowerCasePick(claim: string): string | undefined {
  return /^(?:option |\()?([a-j])(?:\)|\.?$)(?!,? (?:or|and)\b)/.exec(claim)?.[1]?.toUpperCase();
}

/** Outside a statement, "A Federal court" and "World War I" name no option. */
function isWord(mention: Mention): boolean {
  const { input: text, index } = mention;
  const isArticle = /^A (?:\d|[A-Z][a-z])/.test(text.slice(index, index + 4));
  const isNumeral = mention[0] === 'I' && !/(?:\bis|\bso|^|\n)\W{0,3}$/.test(text.slice(0, index).slice(-8));
  return !isNamed(mention) && (isArticle || isNumeral);
}

function isNamed({ input: text, index }: Mention): boolean {
  return (
    (text[index - 1] === '(' && text[index + 1] === ')') ||
    NAMED_BEFORE.test(text.slice(Math.max(0, index - 14), index))
  );
}

function isChosen({ input: text, index }: Mention): boolean {
  return (
    CHOSEN_BEFORE.test(text.slice(Math.max(0, index - 20), index)) ||
    CHOSEN_AFTER.test(text.slice(index + 1, index + 24))
  );
}

/** Whether a text opens with one option and then the next, as a list of them does. Bold type singles one out. */
function opensWithList(text: string): boolean {
  const [line = '', next = ''] = text.split(/\n+/, 2);
  const [first, second] = [line, next].map((one) => listedLetter(one)?.charCodeAt(0));
  return first !== undefined && second === first + 1 && line.includes('**') === next.includes('**');
}

function listedLetter(line: string): string | undefined {
  return LISTED_OPTION.exec(line)?.[0].replace(/[^A-Z]/g, '');
}

function listsOptions(text: string): boolean {
  return new Set(text.split('\n').flatMap((line) => listedLetter(line) ?? [])).size > 1;
}

function areRivals({ input: text, index: start }: Mention, { index: end }: Mention): boolean {
  const gap = text.slice(start + 1, end);
  const after = text.slice(end + 1, end + 20);
  const isInSentence = /^[^.\n]{0,60}$/.test(gap);
  const isUndecided = /\bbetween (?:options? )?\(?$/.test(text.slice(Math.max(0, start - 20), start));
  const isOffered =
    /\bor (?:option )?[(*]{0,3}$/.test(gap) || /^\)? (?:is also|could also|may also|might)\b/.test(after);
  if (isHedge(gap) || /^\)? (?:could|may|might) also be\b/.test(after) || (isInSentence && (isUndecided || isOffered)))
    return true;
  // In "B, and C is too small", the second letter begins a clause of its own.
  if (/[,\n]/.test(gap) && /^[)*]{0,3} (?:is|has|was|would|does)\b/.test(after)) return false;
  // Options in a row are written alike. The second capital of "(B) A rise" belongs to the option's text.
  const areAlike = gap.startsWith(')') === after.startsWith(')');
  const isNextItem =
    /^[\s()*+-]{0,8}$/.test(gap.replace(/\n\s*\n/, 'x')) || (isInSentence && /^\).*(?:,| and) \(?$/.test(gap));
  return isList(gap) || (areAlike && isNextItem);
}
