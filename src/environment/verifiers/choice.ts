import { markedAnswer } from './final-answer.ts';

const LETTER_ALONE = /^[\s(*["'`]*([A-Z])[\s)*\]"'`.:]*$/i;
const STATED =
  /(?:[Aa]nswer|ANSWER|答案)(?: is| would be|是|为)?[\s:(*["'`]{0,12}(?:[Oo]ption )?([A-Z])(?![A-Za-z'’])(?! (?:or|and) [A-Z]\b)/g;
const LEADING = /^\s*[(*]{0,3}([A-Z])[).:](?:\s|\*)/;
// "A" and "I" before a lower-case word are English, not options.
const MENTIONED = /(?<![A-Za-z\d'’])(?![AI] (?!is\b|or\b|and\b)[a-z])([A-J])(?![A-Za-z\d'’])/g;

/** The option that a text picks, as a capital letter. A text that hedges between options picks none. */
export function chosenOption(original: string): string | undefined {
  const text = original.normalize('NFKC');
  const answer = (markedAnswer(text) ?? text).replace(/\\(?:text|textbf|mathrm)\{([^{}]{0,40})\}/g, '$1');
  const alone = answer.length < 40 ? LETTER_ALONE.exec(answer)?.[1] : undefined;
  if (alone) return alone.toUpperCase();
  const stated = [...answer.matchAll(STATED)].at(-1)?.[1];
  if (stated) return stated;
  const mentioned = new Set([...answer.matchAll(MENTIONED)].map((match) => match[1]));
  if (mentioned.size === 1) return [...mentioned][0];
  const listsOptions = answer.split('\n').filter((line) => LEADING.test(line)).length > 1;
  return listsOptions ? undefined : LEADING.exec(answer)?.[1];
}
