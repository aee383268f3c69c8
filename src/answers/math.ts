import { letterAlone } from './choice.ts';
import { isHedge, isList, isNegated } from './hedges.ts';
import { plainCharacters, withoutEmphasis } from './notation.ts';
import { LEAD_IN } from './number.ts';
import type { Reader, Reading } from './precedence.ts';

/** No formula that anyone asks for is longer. */
const WINDOW = 1500;
const DELIMITED = String.raw`\$\$[^$]{1,1000}\$\$|\\\[(?:[^\\]|\\[^[\]]){1,1000}\\\]|\\\((?:[^\\\n]|\\[^()]){1,1000}\\\)|(?<!\\)\$(?:\\.|[^$\n\\]){1,1000}\$(?!\d)`;
const BRACED = String.raw`\\[A-Za-z]+\{[^{}]{0,100}\}`;
const FUNCTION = /^(?:sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp|inf|infinity)$/;
/** Delimited maths, a command, a word, or any one character. */
const TOKEN = new RegExp(String.raw`(${DELIMITED})|${BRACED}|\\(?:[A-Za-z]+|[^])|[A-Za-z]+(?:'[a-z]+)?|[^]`, 'g');

interface Formula {
  latex: string;
  start: number;
  end: number;
}

/** Reads an answer as LaTeX. Answers side by side become a list, which is right only where a list is wanted. */
export const mathReader: Reader = {
  marked(content) {
    if (content.length > WINDOW) return null;
    const isOtherType = (letterAlone(content) && /[A-J]/.test(content)) || /^\s*[A-Z][a-z]{2,}[a-z .!]*$/.test(content);
    return isOtherType ? undefined : content.trim() || undefined;
  },

  stated(rest, isLabel) {
    const claim = withoutEmphasis(plainCharacters(rest.slice(0, WINDOW)).slice(0, WINDOW)).replace(LEAD_IN, '');
    const formulas = formulasIn(claim);
    if (formulas[0]?.start !== 0) return undefined;
    const count = formulas.findIndex((formula, position) => !areJoined(claim, formula, formulas[position + 1])) + 1;
    // After a label may come a numbered list, or a sentence such as "$f(2)$ equals $5$".
    const next = formulas[count];
    const gap = next ? claim.slice(formulas[count - 1]?.end, next.start) : '';
    const isSubject =
      / (?:is|are|equals|equal to) $/.test(gap) && !/[.,;\n]|\b(?:since|because|as|when|if)\b/.test(gap);
    return isLabel && (isSubject || /^1\. [A-Z]/.test(claim)) ? undefined : listOf(formulas.slice(0, count));
  },

  last(whole) {
    const text = withoutEmphasis(plainCharacters(whole.trimEnd().slice(-WINDOW)).slice(-WINDOW));
    const formulas = formulasIn(text).filter(({ start }) => !isNegated(text, start));
    // What follows the result may be only a name or a unit, as in "3 values of $x$" and "$9\pi$ cm$^2$".
    const end =
      formulas.findLastIndex(({ latex }) => !/^(?:[A-Za-z]|(?:[kcm]?m|ft|in)?\^\{?[23]\}?)$/.test(latex)) + 1 ||
      formulas.length;
    const candidates = formulas.slice(0, end);
    const start = candidates.findLastIndex((formula, position) => !areJoined(text, candidates[position - 1], formula));
    // Undelimited letters such as "xy" look like a word, and are the answer if there is nothing else.
    return listOf(candidates.slice(Math.max(0, start))) ?? /^\s*(\S{1,20}?)\.?\s*$/.exec(text)?.[1];
  },

  several: (answers) => answers.join(', '),
};

function listOf(formulas: Formula[]): Reading {
  return [...new Set(formulas.map(({ latex }) => latex))].join(', ') || undefined;
}

function areJoined(text: string, first: Formula | undefined, second: Formula | undefined): boolean {
  if (!first || !second) return false;
  const gap = text.slice(first.end, second.start);
  return isHedge(gap) || (isList(gap) && !gap.includes('\n'));
}

/** What stands between dollar signs and the like, and each stretch outside them that has no words in it. */
function formulasIn(text: string): Formula[] {
  const formulas: Formula[] = [];
  let start = 0;
  for (const { 0: token, 1: delimited, index } of text.matchAll(TOKEN)) {
    if (!delimited && !isProse(text, token, index)) continue;
    formulas.push(undelimited(text.slice(start, index).replace(/ \($|(?<=[^\d])!$/, ''), start));
    start = index + token.length;
    const content = delimited?.replace(/^(?:\$\$?|\\[([])|(?:\$\$?|\\[)\]])$/g, '');
    if (content) formulas.push({ latex: trimmed(content), start: index, end: start });
  }
  formulas.push(undelimited(text.slice(start), start));
  return formulas.filter(({ latex }) => /[A-Za-z\dπ∞]/.test(latex));
}

function undelimited(stretch: string, from: number): Formula {
  const latex = trimmed(stretch);
  const start = from + stretch.indexOf(latex);
  return { latex, start, end: start + latex.length };
}

function trimmed(latex: string): string {
  return latex.replace(/^[\s,.:;?]+(?!\d)|^\s+/, '').replace(/(?<![\s,.:;?])[\s,.:;?]+$/, '');
}

function isProse(text: string, token: string, index: number): boolean {
  const [before, after] = [
    text.slice(Math.max(0, index - 2), index),
    text.slice(index + token.length, index + token.length + 3),
  ];
  if (token === '.') return /^\s/.test(after);
  if (/^[aAI]$/.test(token)) return /^ [A-Za-z]{2}/.test(after) && !/[-+*/^=\d] ?$/.test(before);
  if (!/^[A-Za-z]{2}/.test(token)) return /[\n"\u2600-\u27bf\u3000-\u9fff\uac00-\ud7af]/.test(token);
  // A few letters that touch a digit or an operator are variables, as in "2ab".
  const isProduct = token.length <= 3 && (/[\d+*/^{=]$|[-+] $/.test(before) || /^(?:[\d^+*/]| [-+] )/.test(after));
  return !FUNCTION.test(token) && !(isProduct && !/^(?:or|and|is|the|it|to|of|as|so)$/.test(token));
}
