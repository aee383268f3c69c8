// Cuts JSON into rows without parsing it, so that a file of any size streams, and each row knows its line and keeps
// its spelling. stream-json and @streamparser/json name no line, refuse the bare NaN that Python writes, and are slower.

import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_ROW_CHARACTERS } from '../../contract/limits.ts';
import { rowTooLong } from './text.ts';

export interface JsonPiece {
  /** A `member` is a wrapper's `"key": value`, and a `list` is its `"key": [`, whose rows follow. */
  kind: 'row' | 'member' | 'list' | 'open' | 'close';
  text: string;
  line: number;
}

const LIST_START = /^"(?:[^"\\]|\\.)*"\s*:\s*$/;

export class JsonSplitter {
  readonly #name: string;
  readonly #isWrapper: boolean;
  /** The brackets around the rows. */
  readonly #outer: { bracket: string; line: number }[] = [];
  #line = 1;
  #piece: { text: string; line: number } | undefined;
  #depth = 0;
  #isInString = false;
  #isEscaped = false;

  /** A wrapper is one object around the rows, as in `{"data": [...]}`. Otherwise an outermost object is a row. */
  constructor(name: string, isWrapper: boolean) {
    this.#name = name;
    this.#isWrapper = isWrapper;
  }

  *push(chunk: string): Generator<JsonPiece> {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const character = chunk.charAt(at);
      if (character === '\n') this.#line += 1;
      if (!this.#piece) {
        if (/[\s,]/.test(character)) continue;
        const bracket = this.#outerBracket(character);
        if (bracket) {
          yield bracket;
          continue;
        }
        [this.#piece, start] = [{ text: '', line: this.#line }, at];
      }
      if (this.#isInString) this.#stepInString(character);
      else if (character === '"') this.#isInString = true;
      else if (this.#depth === 0 && character === '[' && this.#startsList(chunk.slice(start, at))) {
        this.#outer.push({ bracket: '[', line: this.#line });
        yield this.#take(chunk.slice(start, at + 1), 'list');
      } else if (character === '{' || character === '[') this.#depth += 1;
      else if (character === '}' || character === ']') {
        if (this.#depth === 0) yield this.#take(chunk.slice(start, at--));
        else if (--this.#depth === 0) yield this.#take(chunk.slice(start, at + 1));
      } else if (this.#depth === 0 && character === ',') yield this.#take(chunk.slice(start, at));
    }
    if (!this.#piece) return;
    this.#piece.text += chunk.slice(start);
    if (this.#piece.text.length > MAX_ROW_CHARACTERS) throw rowTooLong(`${this.#name}:${this.#piece.line}`);
  }

  *end(): Generator<JsonPiece> {
    if (this.#piece) yield this.#take('');
    const unclosed = this.#outer.at(-1);
    if (unclosed) throw this.#refusal(unclosed.line, `this "${unclosed.bracket}" is never closed. Is the file whole?`);
  }

  #outerBracket(character: string): JsonPiece | undefined {
    const line = this.#line;
    if (character === ']' || character === '}') {
      const opening = character === ']' ? '[' : '{';
      if (this.#outer.pop()?.bracket !== opening)
        throw this.#refusal(line, `"${character}" closes nothing. Remove it.`);
      return { kind: 'close', text: character, line };
    }
    if (this.#outer.length > 0 || character !== (this.#isWrapper ? '{' : '[')) return undefined;
    this.#outer.push({ bracket: character, line });
    return { kind: 'open', text: character, line };
  }

  #stepInString(character: string): void {
    if (!this.#isEscaped && character === '"') this.#isInString = false;
    this.#isEscaped = !this.#isEscaped && character === '\\';
  }

  get #isAmongMembers(): boolean {
    return this.#outer.at(-1)?.bracket === '{';
  }

  #startsList(rest: string): boolean {
    return this.#isAmongMembers && LIST_START.test(`${this.#piece?.text}${rest}`);
  }

  #take(rest: string, kind: JsonPiece['kind'] = this.#isAmongMembers ? 'member' : 'row'): JsonPiece {
    const { text = '', line = this.#line } = this.#piece ?? {};
    this.#piece = undefined;
    return { kind, text: (text + rest).trimEnd(), line };
  }

  #refusal(line: number, problem: string): TrainplaneError {
    return new TrainplaneError('invalid_input', `${this.#name}:${line}: this is not JSON: ${problem}`);
  }
}
