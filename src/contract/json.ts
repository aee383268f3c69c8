// JSON as Python writes it: integers of any size, and bare NaN and Infinity.
import { parse, stringify } from 'lossless-json';
import { endOfString } from './json-shape.ts';

export type JsonObject = Record<string, unknown>;

export const JSON_LINES = 'application/x-ndjson';

/** Spelt out, since V8 can then skip ahead through text. A fraction's digits do not count. */
const MANY_DIGITS = new RegExp(`${'\\d'.repeat(16)}(?<![\\d.]\\d{16})`);
const LONG_INTEGER = /"|(?<![\d.eE+-])-?[1-9]\d{15,}(?![\d.eE]|\s*:)/g;
const NON_FINITE = /"|-?Infinity|NaN/g;
/** Carries a long integer through JSON.parse as a string. lossless-json would take 32 bytes for each character of text. */
const INTEGER_MARK = `integer ${Math.random()} `;

/** Integers beyond 2^53 become bigints, and NaN and Infinity become null. */
export function parseJson(text: string): unknown {
  const marked = MANY_DIGITS.test(text) ? replaceOutsideStrings(text, LONG_INTEGER, markUnsafe) : text;
  const revive = marked.length === text.length ? undefined : reviveMarked;
  try {
    return JSON.parse(marked, revive);
  } catch {
    return JSON.parse(withoutNonFinite(marked), revive);
  }
}

/** Keeps every number as it was spelt (`1.10`, `2.0`), as an object whose `toString` gives that spelling. */
export function parseJsonAsWritten(text: string): unknown {
  return parse(withoutNonFinite(text));
}

export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringifyJsonAsWritten(value);
  }
}

export function stringifyJsonAsWritten(value: unknown): string {
  return stringify(value) ?? 'null';
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function withoutNonFinite(text: string): string {
  return replaceOutsideStrings(text, NON_FINITE, () => 'null');
}

/** `tokens` must also match a quote. A pattern for whole strings would overflow the stack on millions of escapes. */
function replaceOutsideStrings(text: string, tokens: RegExp, replace: (token: string) => string): string {
  let [replaced, copied] = ['', 0];
  tokens.lastIndex = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    if (match[0] === '"') {
      tokens.lastIndex = endOfString(text, match.index) + 1;
    } else {
      replaced += text.slice(copied, match.index) + replace(match[0]);
      copied = tokens.lastIndex;
    }
  }
  return replaced + text.slice(copied);
}

function markUnsafe(integer: string): string {
  return Number.isSafeInteger(Number(integer)) ? integer : `"${INTEGER_MARK}${integer}"`;
}

function reviveMarked(_key: string, value: unknown): unknown {
  return typeof value === 'string' && value.startsWith(INTEGER_MARK) ? BigInt(value.slice(INTEGER_MARK.length)) : value;
}
