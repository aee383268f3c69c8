// Content is described as a stream of marks, which is either stored or searched at once.
import { isJsonObject, stringifyJsonAsWritten } from '../../contract/json.ts';
import { isChat } from '../columns/chat.ts';
import { plainName } from '../columns/plain-name.ts';
import type { ContentPiece } from './content-rows.ts';
import { ENDS } from './edges.ts';
import { LetterPacker } from './letters.ts';
import { ENDING_LENGTH, type Print, printOf, RunningHash, SHORTEST_JOINED } from './running-hash.ts';
import { unwrappedPassages } from './unwrap.ts';

/** Below these are the edges of `edges.ts`, whose tag is the ending. */
export const Mark = {
  /** Its number is the file's index. */
  file: 4,
  /** Its number is the line that the row starts on. */
  row: 5,
  /** A whole value of the row, which the edges since the last one were in. Its tag is the column's. */
  value: 6,
  /** A whole short line of running text. */
  line: 7,
  /** Its three fields are characters of the text, as `letters.ts` packs them. */
  letters: 8,
  /** Another reading begins, which does not go on from the text before it. */
  restart: 9,
  /** A part of the name of the next file, which is in an archive. */
  name: 10,
} as const;

export interface MarkSink {
  mark(kind: number, tag: number, number: number, a: number, b: number): void;
}

export const NO_COLUMN = 0;
const DEEPEST_INPUT = 2;
const LONGEST_SHORT_LINE = 40;

/** Never `NO_COLUMN`. A nested column goes by its last name. */
export function columnTag(name: string): number {
  return printOf(plainName(name.slice(name.lastIndexOf('.') + 1))).a >>> 16 || 1;
}

/** A value as one text, whatever the order of its keys. */
export function spellingOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spellingInside).join()}]`;
  if (!isJsonObject(value)) return String(value ?? '');
  const members = Object.keys(value).sort();
  return `{${members.map((key) => `${JSON.stringify(key)}:${spellingInside(value[key])}`).join()}}`;
}

function spellingInside(value: unknown): string {
  return isContainer(value) ? spellingOf(value) : stringifyJsonAsWritten(value);
}

export class ContentMarker {
  readonly #sink: MarkSink;
  readonly #tags = new Map<string, number>();
  readonly #letters = new LetterPacker((first, second, third) =>
    this.#sink.mark(Mark.letters, 0, first, second, third),
  );
  #runningText = new RunningHash();

  constructor(sink: MarkSink) {
    this.#sink = sink;
  }

  file(index: number): void {
    this.#sink.mark(Mark.file, 0, index, 0, 0);
    this.#runningText = new RunningHash();
  }

  restart(): void {
    this.#sink.mark(Mark.restart, 0, 0, 0, 0);
    this.#runningText = new RunningHash();
  }

  row({ line, value, header }: ContentPiece): void {
    if (value === undefined) return;
    this.#sink.mark(Mark.row, 0, line, 0, 0);
    if (header && Array.isArray(value)) {
      for (const [index, cell] of value.entries()) this.#walk(cell, this.#tagOf(header[index] ?? ''), 1);
    } else this.#walk(value, NO_COLUMN, 0);
  }

  /** A line of running text, in which a task may go on from the lines before. In a list, it is a value too. */
  line(number: number, text: string, isInList: boolean): void {
    if (!text.trim()) return;
    this.#sink.mark(Mark.row, 0, number, 0, 0);
    this.#edgesOf(text, this.#runningText, true);
    if (isInList && text.length <= LONGEST_SHORT_LINE) this.#value(printOf(text), NO_COLUMN, true);
  }

  #walk(value: unknown, column: number, depth: number): void {
    if (!Array.isArray(value) && !isJsonObject(value)) {
      const text = String(value ?? '');
      this.#value(text.length < ENDING_LENGTH ? printOf(text) : this.#readingsOf(text), column);
      return;
    }
    if (depth > 0 && depth <= DEEPEST_INPUT && column !== NO_COLUMN && !isChat(value)) {
      this.#value(printOf(spellingOf(value)), column);
    }
    if (Array.isArray(value)) {
      // A number in a list is neither a prompt nor a column, and token ids come by the million.
      for (const item of value)
        if (typeof item === 'string' || isContainer(item)) this.#walk(item, NO_COLUMN, depth + 1);
      if (value.length > 1 && value.every((item) => typeof item === 'string')) {
        // They may be the lines of one text, as in a notebook's cell. Single words are more likely its tokens.
        const lines = value.map((item) => item.trimEnd());
        this.#readingsOf(lines.join(value.some((item) => item.includes(' ')) ? '\n' : ' '));
        this.restart();
      }
      return;
    }
    for (const [key, item] of Object.entries(value)) {
      // A table of answers may have prompts for its keys.
      const isName = /^[\w-]*$/.test(key);
      if (!isName) this.#walk(key, NO_COLUMN, depth + 1);
      this.#walk(item, isName ? this.#tagOf(key) : columnTag(key), depth + 1);
    }
  }

  /** Marks a value as it is written, and without what wraps its lines. It gives the print of the first. */
  #readingsOf(text: string): Print {
    const isLong = text.length >= SHORTEST_JOINED;
    const print = this.#edgesOf(text, new RunningHash(), isLong);
    for (const passage of isLong ? unwrappedPassages(text) : []) {
      this.restart();
      for (const line of passage) this.#edgesOf(line.text, this.#runningText, true);
    }
    return print;
  }

  #edgesOf(text: string, hash: RunningHash, withLetters: boolean): RunningHash {
    const onEdge = (edge: number) => this.#sink.mark(edge, hash.ending, hash.length, hash.a, hash.b);
    const letters = withLetters ? this.#letters : undefined;
    hash.write(text, onEdge, letters);
    onEdge(ENDS);
    letters?.boundary(ENDS);
    letters?.flush();
    return hash;
  }

  #value({ length, a, b }: Print, column: number, isLine = false): void {
    this.#sink.mark(isLine ? Mark.line : Mark.value, column, length, a, b);
  }

  #tagOf(name: string): number {
    if (this.#tags.size > 1000) this.#tags.clear();
    const tag = this.#tags.get(name) ?? columnTag(name);
    this.#tags.set(name, tag);
    return tag;
  }
}

function isContainer(value: unknown): boolean {
  return Array.isArray(value) || isJsonObject(value);
}
