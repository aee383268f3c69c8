// JSON as Python writes it: integers of any size, and bare NaN and Infinity.
import { isInteger, parse, stringify } from 'lossless-json';

export type JsonObject = Record<string, unknown>;

const LONG_INTEGER = /(?<![\d.])\d{16}/;
// The closing quote is optional so that an unterminated string is scanned once, not once per quote.
const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?Infinity|NaN/g;

/** Integers beyond 2^53 become bigints, and NaN and Infinity become null. */
export function parseJson(text: string): unknown {
  if (LONG_INTEGER.test(text)) return parse(withoutNonFinite(text), undefined, exactNumber);
  try {
    return JSON.parse(text);
  } catch {
    return JSON.parse(withoutNonFinite(text));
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
  return text.replace(STRING_OR_NON_FINITE, (token) => (token.startsWith('"') ? token : 'null'));
}

function exactNumber(spelling: string): number | bigint {
  const value = Number(spelling);
  return isInteger(spelling) && !Number.isSafeInteger(value) ? BigInt(spelling) : value;
}
