import { markedAnswer } from './final-answer.ts';

const LETTER_ALONE = /^[\s(*["'`:]{0,12}([A-Z])[\s)*\]"'`.:]{0,12}$/i;
const STATEMENT = /answer(?: is| would be|\**\s?:)|答案[是为:]?/gi;
// "A" and "I" before a lower-case word are English, not options.
const OPTION = /(?<![A-Za-z\d'’])(?![AI] (?!is\b|or\b|and\b|because\b)[a-z])[A-J](?![A-Za-z\d'’])/g;
const JOINS_OPTIONS = /^(?:[\s(),/&*|.、或]|or|and|maybe|possibly)*$/;
const NEGATION = /(?:\bnot|n't|不是)[\s(*]*$/i;
const LISTED_OPTION = /^[\s(*]{0,4}[A-J][).:][\s*]/;

/** The option that a text picks, as a capital letter. A text that hedges between options picks none. */
export function chosenOption(original: string): string | undefined {
  const whole = original.normalize('NFKC');
  const text = (markedAnswer(whole, /\b[A-Za-z]\b/) ?? whole).replace(
    /\\(?:text|textbf|mathrm)\{([^{}]{0,40})\}/g,
    '$1',
  );
  const statement = [...text.matchAll(STATEMENT)].at(-1);
  const claim = (statement ? text.slice(statement.index + statement[0].length) : text).trim();
  const alone = LETTER_ALONE.exec(claim)?.[1];
  if (alone) return alone.toUpperCase();

  const mentions = [...claim.matchAll(OPTION)].filter(
    ({ index }) => !NEGATION.test(claim.slice(Math.max(0, index - 12), index)),
  );
  const [first] = mentions;
  const rival = mentions.find(([letter]) => letter !== first?.[0]);
  if (!first || !rival) return first?.[0];
  const isHedged = JOINS_OPTIONS.test(
    claim
      .slice(first.index + 1, rival.index)
      .slice(0, 200)
      .replace(/\. .*/s, 'x'),
  );
  const listsOptions = claim.split('\n').filter((line) => LISTED_OPTION.test(line)).length > 1;
  // Once a text has said which it picks, it may go on to discuss the others.
  const hasPicked = statement !== undefined || LISTED_OPTION.test(claim);
  return hasPicked && !isHedged && !listsOptions ? first[0] : undefined;
}
