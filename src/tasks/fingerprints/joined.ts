// Finds a task's text where no edge sets it off, because it is joined to the words around it. Less sets such a copy
// apart from a task that only resembles it, so it must be longer, and must not go on as a number, formula or list.
import { Kind, kindOf } from './characters.ts';
import { BEGINS, ENDS } from './edges.ts';
import { type LetterSink, NEW_WORD } from './letters.ts';
import { RunningHash, SHORTEST_JOINED } from './running-hash.ts';
import type { TaskIndex } from './task-index.ts';

const REMEMBERED = 2 ** 15;
const SLOT = REMEMBERED - 1;
const LOOKAHEAD = 64;
/** In characters other than spaces. A text is open if it ends in a letter or a digit, as the start of a longer one does. */
const SHORTEST = { closed: 2 * SHORTEST_JOINED, open: 4 * SHORTEST_JOINED };
/** Fewer letters in a row may be a variable, or a function such as `sin`. */
const WORD = { own: 4, adjoining: 3 };
/** So few words beside a task, in the same sentence, more likely make another task than surround a copy. */
const FEW_WORDS = 2;

interface Hit {
  text: number;
  start: number;
  end: number;
}

export class JoinedSearch implements LetterSink {
  row = 0;
  readonly #index: TaskIndex;
  readonly #onFound: (text: number, row: number) => void;
  #hash = new RunningHash();
  /** Rings, by the number of characters before a place. A code is that of the character after it. */
  readonly #a = new Int32Array(REMEMBERED);
  readonly #b = new Int32Array(REMEMBERED);
  readonly #rows = new Int32Array(REMEMBERED);
  readonly #codes = new Uint16Array(REMEMBERED);
  readonly #flags = new Uint8Array(REMEMBERED);
  /** They are judged once what follows them is known. */
  readonly #hits: Hit[] = [];

  constructor(index: TaskIndex, onFound: (text: number, row: number) => void) {
    this.#index = index;
    this.#onFound = onFound;
  }

  boundary(flags: number): void {
    const slot = this.#hash.length & SLOT;
    this.#flags[slot] = (this.#flags[slot] ?? 0) | flags;
  }

  letter(code: number): void {
    const hash = this.#hash;
    const slot = hash.length & SLOT;
    this.#a[slot] = hash.a;
    this.#b[slot] = hash.b;
    this.#rows[slot] = this.row;
    this.#codes[slot] = code;
    hash.add(code);
    this.#flags[hash.length & SLOT] = 0;
    const spans = this.#index.spansWithEnding[hash.ending];
    if (spans) this.#lookBack(spans);
    if (this.#hits.length > 0) this.settle(LOOKAHEAD);
  }

  /** Judges the hits that have at least `following` characters after them. */
  settle(following = 0): void {
    for (let hit = this.#hits[0]; hit && this.#hash.length - hit.end >= following; hit = this.#hits[0]) {
      this.#hits.shift();
      if (this.#isCopy(hit)) this.#onFound(hit.text, this.#rows[hit.start & SLOT] ?? 0);
    }
  }

  restart(): void {
    this.settle();
    if (this.#hash.length !== 0) this.#hash = new RunningHash();
    this.#flags[0] = 0;
  }

  #lookBack(spans: number[]): void {
    const { length: end, a, b } = this.#hash;
    // The count is unsigned here, since it wraps around in a text of several gigabytes.
    const longest = Math.min(end >>> 0, REMEMBERED - 2 * LOOKAHEAD);
    for (let at = 0; at < spans.length; at += 2) {
      const length = spans[at] ?? 0;
      if (length > longest) continue;
      const slot = (end - length) & SLOT;
      const spanA = (a - Math.imul(this.#a[slot] ?? 0, spans[at + 1] ?? 0)) | 0;
      if (!this.#index.mayHave(spanA)) continue;
      const spanB = (b - Math.imul(this.#b[slot] ?? 0, this.#index.shiftsOfLength.get(length)?.[1] ?? 0)) | 0;
      const text = this.#index.texts.find(spanA, spanB, length);
      if (text >= 0) this.#hits.push({ text, start: end - length, end });
    }
  }

  #isCopy({ start, end }: Hit): boolean {
    const isDense = [start, end - 2].some((at) => this.#kindAt(at) === Kind.ideograph);
    const length = (end - start) * (isDense ? 2 : 1);
    const beginsAtEdge = this.#has(start, BEGINS);
    const begins = beginsAtEdge || this.#isWord(start, WORD.own) || this.#isWord(start - WORD.adjoining);
    if (!begins || length < SHORTEST.closed) return false;
    if (this.#has(end, ENDS)) return beginsAtEdge || isDense || !this.#onlyLengthensStart(start, end);
    if (!this.#isWord(end)) return false;
    if (this.#kindAt(end - 1) === Kind.other) return true;
    return length >= SHORTEST.open && !(beginsAtEdge && this.#onlyLengthensEnd(end));
  }

  /** "Spell this backwards: caterpillar please" is another task than "Spell this backwards: cat". */
  #onlyLengthensEnd(end: number): boolean {
    for (let at = end + 1, words = 1; at <= this.#hash.length && words <= FEW_WORDS; at++) {
      if (this.#has(at, ENDS)) return true;
      if (this.#has(at, NEW_WORD)) words++;
    }
    return false;
  }

  /** "unhappy is the opposite of?" is another task than "happy is the opposite of?", as "twenty six" is than "six". */
  #onlyLengthensStart(start: number, end: number): boolean {
    const isJoinedAtEnd = end !== this.#hash.length && !this.#has(end, NEW_WORD) && this.#isWord(end);
    if (isJoinedAtEnd) return false;
    const isInWord = !this.#has(start, NEW_WORD) && this.#isWord(start - 1, 2);
    const most = end - start < SHORTEST.open ? FEW_WORDS : isInWord ? 1 : 0;
    for (let at = start - 1, words = 1; at >= start - LOOKAHEAD && words <= most; at--) {
      if (this.#has(at, BEGINS)) return true;
      if (this.#has(at, NEW_WORD)) words++;
    }
    return false;
  }

  #isWord(from: number, letters = WORD.adjoining): boolean {
    for (let at = from; at < from + letters; at++) {
      const kind = this.#kindAt(at);
      if (kind === Kind.ideograph) return true;
      if (kind !== Kind.letter) return false;
    }
    return true;
  }

  #kindAt(at: number): number {
    return at >>> 0 < this.#hash.length >>> 0 ? kindOf(this.#codes[at & SLOT] ?? 0) : Kind.lineBreak;
  }

  #has(at: number, flags: number): boolean {
    return ((this.#flags[at & SLOT] ?? 0) & flags) !== 0;
  }
}
