// JSON as Python writes it: integers of any size, and bare NaN and Infinity.
import { parse, stringify } from 'lossless-json';
import { endOfString } from './json-shape.ts';

export type JsonObject = Record<string, unknown>;

export const JSON_LINES = 'application/x-ndjson';

/** The digits are repeated, and not counted with {16}, so that V8 can skip ahead. A fraction's digits do not count. */
const MANY_DIGITS = new RegExp(`${'\\d'.repeat(16)}(?<![\\d.]\\d{16})`);
const LONG_INTEGER = /"|(?<![\d.eE+-])-?[1-9]\d{15,}(?![\d.eE])/g;
const NON_FINITE = /"|-?Infinity|NaN/g;
const SEPARATOR = /[",:]/g;

/**
 * Integers beyond 2^53 become bigints, and NaN and Infinity become null.
 *
 * Node 20 does not show a reviver how a number was spelt. So a text with such integers is parsed a second time, with
 * them in quotes. lossless-json is not used for this: it takes 32 bytes for each escape in a string, and it refuses
 * duplicate keys.
 */
export function parseJson(text: string): unknown {
  const value = parseRounding(text);
  if (!MANY_DIGITS.test(text)) return value;
  const quoted = replaceOutsideStrings(text, LONG_INTEGER, quoteUnsafe);
  return quoted.length === text.length ? value : restoreIntegers(value, parseRounding(quoted));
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

/** Compact JSON as Python spaces it, with a blank after each comma and colon. */
export function withSpaces(json: string): string {
  return replaceOutsideStrings(json, SEPARATOR, (token) => `${token} `);
}

/** Whether `text` is `withSpaces(json)`. It takes a third of the time of building that, and runs for each tool call. */
export function isWithSpaces(text: string, json: string): boolean {
  let [at, isInString, isEscaped] = [0, false, false];
  for (let index = 0; index < json.length; index++) {
    const character = json[index];
    if (character !== text[at++]) return false;
    if (isEscaped || character === '\\') isEscaped = !isEscaped;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && (character === ',' || character === ':') && text[at++] !== ' ') return false;
  }
  return at === text.length;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function parseRounding(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(withoutNonFinite(text));
  }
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

function quoteUnsafe(integer: string): string {
  return Number.isSafeInteger(Number(integer)) ? integer : `"${integer}"`;
}

/** The two values are alike, except that `quoted` has a string of digits wherever `rounded` has a rounded integer. */
function restoreIntegers(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === 'number' && typeof quoted === 'string') return BigInt(quoted);
  if (typeof rounded === 'object' && rounded !== null) {
    const [into, from] = [rounded as JsonObject, quoted as JsonObject];
    for (const key of Array.isArray(rounded) ? rounded.keys() : Object.keys(rounded))
      into[key] = restoreIntegers(into[key], from[key]);
  }
  return rounded;
}
