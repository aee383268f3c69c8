import { KeyTable } from '../identity/key-table.ts';
import { NO_COLUMN } from './marks.ts';
import { SHORTEST_JOINED, shiftsFor } from './running-hash.ts';
import { readPrints } from './stored.ts';
import { NEW_COPY, ONLY_WHOLE } from './task-prints.ts';

/** One of the tasks' texts, seen in a row. */
export interface Occurrence {
  text: number;
  isWhole: boolean;
  column: number;
  /** Where it began, which in running text may be above the row that it ends in. */
  row: number;
}

interface Part {
  task: number;
  text: number;
  column: number;
  length: number;
  isDistinctive: boolean;
  nextOfTask?: Part;
  /** The first part of another task that has the same first text. */
  nextWithKey?: Part;
}

/** A shorter input, such as `7`, is too likely to be the row's id or answer, unless it is in a column of its name. */
const SHORTEST_RENAMED_INPUT = 5;
const FILTER_BITS = 22;

/** A split's task prints, arranged for looking up. */
export class TaskIndex {
  readonly texts = new KeyTable();
  /** For each ending, the length of the longest part that has it. */
  readonly longestWithEnding = new Int32Array(2 ** 16);
  /** Has only the lengths that some part has. */
  readonly shiftsOfLength = new Map<number, [number, number]>();
  /** For each ending, the lengths of the parts that may be joined to other words, each followed by its first shift. */
  readonly spansWithEnding: (number[] | undefined)[] = new Array(2 ** 16).fill(undefined);
  readonly #firstHashes = new Uint8Array(2 ** (FILTER_BITS - 3));
  readonly #byKey: (Part | undefined)[] = [];

  static async load(taskPrints: string): Promise<TaskIndex> {
    const index = new TaskIndex();
    let previous: Part | undefined;
    await readPrints(taskPrints, 'tasks', (fields) => {
      previous = index.#add(fields, previous);
    });
    return index;
  }

  /** Rules out most hashes without a look at `texts`, which is too large for the processor's cache. */
  mayHave(a: number): boolean {
    const bit = filterBitOf(a);
    return ((this.#firstHashes[bit >>> 3] ?? 0) & (1 << (bit & 7))) !== 0;
  }

  /** The tasks that have all their parts in one row, each with the earliest row that a part began in. */
  *tasksAmong(occurrences: Occurrence[], columns: number[]): Generator<{ task: number; firstRow: number }> {
    for (const key of new Set(occurrences.map(({ text }) => text))) {
      for (let first = this.#byKey[key]; first; first = first.nextWithKey) {
        let firstRow = Number.POSITIVE_INFINITY;
        let part: Part | undefined = first;
        for (; part; part = part.nextOfTask) {
          const occurrence = occurrenceOf(part, occurrences, columns);
          if (occurrence) firstRow = Math.min(firstRow, occurrence.row);
          else if (part.length > 0 || part === first || columns.includes(part.column)) break;
        }
        if (!part) yield { task: first.task, firstRow };
      }
    }
  }

  #add([task = 0, flagged = 0, ending = 0, length = 0, a = 0, b = 0]: Int32Array, previous?: Part): Part {
    const column = flagged & ~NEW_COPY;
    const text = this.texts.add(a, b, length);
    const isDistinctive = ending !== ONLY_WHOLE;
    const part: Part = { task, text, column, length, isDistinctive, nextOfTask: undefined, nextWithKey: undefined };
    if (text === this.#byKey.length) this.#byKey.push(undefined);
    if (previous?.task === task && !(flagged & NEW_COPY)) previous.nextOfTask = part;
    else [part.nextWithKey, this.#byKey[text]] = [this.#byKey[text], part];
    if (isDistinctive) {
      this.longestWithEnding[ending] = Math.max(this.longestWithEnding[ending] ?? 0, length);
      if (!this.shiftsOfLength.has(length)) this.shiftsOfLength.set(length, shiftsFor(length));
      if (length >= SHORTEST_JOINED) this.#addSpan(ending, length, a);
    }
    return part;
  }

  #addSpan(ending: number, length: number, a: number): void {
    const spans = this.spansWithEnding[ending] ?? [];
    this.spansWithEnding[ending] = spans;
    if (!spans.some((one, at) => at % 2 === 0 && one === length))
      spans.push(length, this.shiftsOfLength.get(length)?.[0] ?? 0);
    const bit = filterBitOf(a);
    this.#firstHashes[bit >>> 3] = (this.#firstHashes[bit >>> 3] ?? 0) | (1 << (bit & 7));
  }
}

function filterBitOf(a: number): number {
  return a >>> (32 - FILTER_BITS);
}

function occurrenceOf(part: Part, occurrences: Occurrence[], columns: number[]): Occurrence | undefined {
  const isInput = part.column !== NO_COLUMN;
  const hasItsColumn = isInput && columns.includes(part.column);
  if (isInput && !hasItsColumn && part.length < SHORTEST_RENAMED_INPUT) return undefined;
  return occurrences.find(
    ({ text, isWhole, column }) =>
      text === part.text && (isWhole || part.isDistinctive) && (!hasItsColumn || column === part.column),
  );
}
