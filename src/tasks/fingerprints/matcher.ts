import { BEGINS, ENDS } from './edges.ts';
import { JoinedSearch } from './joined.ts';
import { LetterUnpacker } from './letters.ts';
import { Mark, type MarkSink, NO_COLUMN } from './marks.ts';
import type { Occurrence, TaskIndex } from './task-index.ts';

export interface Match {
  task: number;
  file: number;
  firstRow: number;
  lastRow: number;
}

const REMEMBERED_BEGINNINGS = 2 ** 14;

/** Finds tasks in a stream of marks, in memory that does not grow with the stream. */
export class Matcher implements MarkSink {
  readonly #index: TaskIndex;
  readonly #onMatch: (match: Match) => void;
  /** A ring of the current text's latest beginnings: the length so far, both hashes and the row. */
  readonly #beginnings = new Int32Array(4 * REMEMBERED_BEGINNINGS);
  readonly #joined: JoinedSearch;
  readonly #letters: LetterUnpacker;
  #beginningCount = 0;
  #file = 0;
  #row = 0;
  #columns: number[] = [];
  #occurrences: Occurrence[] = [];
  /** The occurrences from here on are in a value whose column is still to come. */
  #firstInValue = 0;

  constructor(index: TaskIndex, onMatch: (match: Match) => void) {
    this.#index = index;
    this.#onMatch = onMatch;
    this.#joined = new JoinedSearch(index, (text, row) => this.#note(text, false, row));
    this.#letters = new LetterUnpacker(this.#joined);
  }

  mark(kind: number, tag: number, number: number, a: number, b: number): void {
    if (kind < Mark.file) {
      if (kind & ENDS) this.#lookBack(this.#index.longestWithEnding[tag] ?? 0, number, a, b);
      if (kind & BEGINS) this.#remember(number, a, b);
    } else if (kind === Mark.letters) {
      this.#letters.read(number);
      this.#letters.read(a);
      this.#letters.read(b);
    } else if (kind === Mark.restart) {
      this.#restart();
    } else if (kind === Mark.value || kind === Mark.line) {
      this.#note(this.#index.texts.find(a, b, number), true, this.#row);
      if (kind === Mark.value) this.#endValue(tag);
    } else if (kind === Mark.row) {
      this.endRow();
      this.#row = this.#joined.row = number;
    } else if (kind === Mark.file) {
      this.endRow();
      this.#file = number;
      this.#restart();
    }
  }

  /** Call it after the last mark. */
  endRow(): void {
    this.#joined.settle();
    if (this.#occurrences.length > 0) {
      for (const { task, firstRow } of this.#index.tasksAmong(this.#occurrences, this.#columns)) {
        this.#onMatch({ task, file: this.#file, firstRow, lastRow: this.#row });
      }
      this.#occurrences = [];
    }
    this.#columns = [];
    this.#firstInValue = 0;
  }

  #remember(offset: number, a: number, b: number): void {
    const at = 4 * (this.#beginningCount++ % REMEMBERED_BEGINNINGS);
    this.#beginnings[at] = offset;
    this.#beginnings[at + 1] = a;
    this.#beginnings[at + 2] = b;
    this.#beginnings[at + 3] = this.#row;
  }

  #lookBack(longest: number, offset: number, a: number, b: number): void {
    const ring = this.#beginnings;
    const oldest = Math.max(0, this.#beginningCount - REMEMBERED_BEGINNINGS);
    for (let count = this.#beginningCount - 1; count >= oldest; count--) {
      const at = 4 * (count % REMEMBERED_BEGINNINGS);
      const length = (offset - (ring[at] ?? 0)) | 0;
      if (length > longest) return;
      const shifts = this.#index.shiftsOfLength.get(length);
      if (!shifts) continue;
      const spanA = (a - Math.imul(ring[at + 1] ?? 0, shifts[0])) | 0;
      const spanB = (b - Math.imul(ring[at + 2] ?? 0, shifts[1])) | 0;
      this.#note(this.#index.texts.find(spanA, spanB, length), false, ring[at + 3] ?? 0);
    }
  }

  #note(text: number, isWhole: boolean, row: number): void {
    if (text >= 0) this.#occurrences.push({ text, isWhole, column: NO_COLUMN, row });
  }

  #restart(): void {
    this.#beginningCount = 0;
    this.#joined.restart();
  }

  #endValue(column: number): void {
    this.#restart();
    for (const occurrence of this.#occurrences.slice(this.#firstInValue)) occurrence.column = column;
    this.#firstInValue = this.#occurrences.length;
    if (column !== NO_COLUMN) this.#columns.push(column);
  }
}
