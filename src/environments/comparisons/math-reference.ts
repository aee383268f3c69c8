import { letterAlone } from '../../answers/choice.ts';
import { marksIn } from '../../answers/marks.ts';
import { mathReader } from '../../answers/math.ts';
import { unwrapText } from '../../answers/notation.ts';
import { announced } from '../../answers/precedence.ts';
import { tidyLatex } from './tidy-latex.ts';

export interface MathReference {
  /** An option's letter and an answer in words are read as builtin:choice and builtin:text read them. */
  type: 'formula' | 'letter' | 'words';
  latex: string;
}

/** A worked solution stands for the answer that it marks or states. Undefined if the answer is no whole formula. */
export function mathReference(answer: string): MathReference | undefined {
  const lastMark = marksIn(answer).at(-1)?.content;
  const written =
    lastMark && mathReader.marked(lastMark) === undefined && marksIn(answer).at(-1)?.kind === 'box'
      ? lastMark
      : announced(answer, mathReader);
  if (written === null) return undefined;
  const source = (written ?? answer).trim().replace(/^\$+|(?<!\\)\$+\.?$/g, '');
  const words = unwrapText(source).trim();
  if (/[A-Z]/.test(words) && letterAlone(source)) return { type: 'letter', latex: source };
  const isText = words !== source.trim() && /^\\[a-z]+ ?\{[^{}]*\}$/.test(source);
  const isWordy = isText
    ? /^[\p{L} .'-]{2,}$|\d:\d\d/u.test(words)
    : /^[\p{L} .'-]+$/u.test(words) && /\p{L}{4}|^(?:yes|no|odd)$/iu.test(words);
  if (isWordy && !/^infinity$/i.test(words)) return { type: 'words', latex: words };
  const latex = tidyLatex(source);
  const isProse = (latex.match(/(?<![\\A-Za-z{])[A-Za-z]{3,} [A-Za-z]{2,}/g)?.length ?? 0) > 1;
  return latex && !isProse && hasMatchingBraces(latex) ? { type: 'formula', latex } : undefined;
}

function hasMatchingBraces(latex: string): boolean {
  const bare = latex.replace(/\\[{}\\]/g, '');
  return bare.split('{').length === bare.split('}').length;
}
