// Two polynomial hashes of a text's visible characters. From their values at two places follows the hash of all that
// lies between, so content is stored as the values at its edges, and can later be searched for any task.
import { folded, Kind, kindOf, unescaped } from './characters.ts';
import { BEGINS, ENDS, edgeBetween } from './edges.ts';
import { type LetterSink, NEW_WORD } from './letters.ts';

const BASE_A = 0x2c9277b5;
const BASE_B = 0x5f35649b;
const SPACE = 0x20;

/** The ending covers this many characters, so nothing shorter can be looked for inside a text. */
export const ENDING_LENGTH = 8;
/** Nothing shorter is looked for where it is joined to other words. */
export const SHORTEST_JOINED = 10;

export interface Print {
  length: number;
  a: number;
  b: number;
  /** Sixteen bits that depend on the last characters only. They rule out most places where a task cannot end. */
  ending: number;
}

export class RunningHash implements Print {
  length = 0;
  a = 0;
  b = 0;
  #recent = 0;
  #lastKind: number = Kind.lineBreak;

  get ending(): number {
    return Math.imul(this.#recent, 0x9e3779b1) >>> 16;
  }

  /** Reads on, and calls `onEdge` at each edge before the end of `written`. Its start is one. */
  write(written: string, onEdge?: (edge: number) => void, letters?: LetterSink): this {
    const text = unescaped(written);
    let gap: number = Kind.lineBreak;
    let last = -1;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      const kind = kindOf(code);
      if (kind <= Kind.lineBreak) {
        if (kind > gap) gap = kind;
        continue;
      }
      let edge = 0;
      if (onEdge && gap === Kind.lineBreak) edge = last < 0 ? BEGINS : BEGINS | ENDS;
      else if (onEdge && (kind > Kind.digit || this.#lastKind === Kind.other)) edge = edgeBetween(text, last, at);
      // Spacing is ignored, except between digits: sorting "1 23" is not sorting "12 3".
      if (gap > Kind.invisible && kind === Kind.digit && this.#lastKind === Kind.digit) {
        if (edge & ENDS) onEdge?.(ENDS);
        if (edge & ENDS) letters?.boundary(ENDS);
        edge &= BEGINS;
        this.add(SPACE);
        letters?.letter(SPACE);
      }
      if (edge) onEdge?.(edge);
      const startsWord = gap > Kind.invisible || (kind === Kind.capital && this.#lastKind !== Kind.capital);
      if (edge || startsWord) letters?.boundary(edge | (startsWord ? NEW_WORD : 0));
      this.add(folded(code));
      letters?.letter(folded(code));
      this.#lastKind = kind;
      gap = 0;
      last = at;
    }
    return this;
  }

  /** Takes one character that is already folded. */
  add(code: number): void {
    this.length = (this.length + 1) | 0;
    this.a = (Math.imul(this.a, BASE_A) + code) | 0;
    this.b = (Math.imul(this.b, BASE_B) + code) | 0;
    this.#recent = (this.#recent << (32 / ENDING_LENGTH)) ^ code;
  }
}

export function printOf(text: string): Print {
  return new RunningHash().write(text);
}

/** What the hashes at an edge have been multiplied by, `length` characters later. */
export function shiftsFor(length: number): [a: number, b: number] {
  return [power(BASE_A, length), power(BASE_B, length)];
}

function power(base: number, exponent: number): number {
  if (exponent === 0) return 1;
  const root = power(base, exponent >>> 1);
  return Math.imul(Math.imul(root, root), exponent & 1 ? base : 1);
}
