// hyparquet reads decimals as doubles and widens 32-bit floats, so an answer of 0.1 would become 0.10000000149.
import { isUtf8 } from 'node:buffer';
import type { ParquetParsers, SchemaTree } from 'hyparquet';
import { isJsonObject, parseJson, parseJsonAsWritten } from '../../contract/json.ts';

const DAY_MS = 86_400_000;

export const PARSERS: Partial<ParquetParsers> = {
  dateFromDays: (days) => new Date(days * DAY_MS).toISOString().slice(0, 10),
  jsonFromBytes: (bytes) => bytes && parseJson(Buffer.from(bytes).toString()),
};

/** What turns a column's values into JSON's. It takes a decimal's type off the schema, so that it is read raw. */
export function converterFor(column: SchemaTree): (value: unknown) => unknown {
  const { element } = column;
  if (element.converted_type === 'DECIMAL') {
    element.converted_type = element.logical_type = undefined;
    return (value) => (value === null || value === undefined ? null : decimalOf(value, element.scale ?? 0));
  }
  const types = typesIn(column);
  const isSingle = types.includes('FLOAT') && !types.includes('DOUBLE');
  return (value) => jsonValueOf(value, isSingle);
}

function typesIn({ element, children }: SchemaTree): unknown[] {
  return [element.type, ...children.flatMap(typesIn)];
}

export function jsonValueOf(value: unknown, isSingle: boolean): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? (isSingle ? shortestSingle(value) : value) : null;
  if (typeof value !== 'object') return value ?? null;
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return Buffer.from(value).toString(isUtf8(value) ? 'utf8' : 'base64');
  if (ArrayBuffer.isView(value)) return jsonValueOf(Array.from(value as Float64Array), value instanceof Float32Array);
  if (Array.isArray(value)) return value.map((item) => jsonValueOf(item, isSingle));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, jsonValueOf(item, isSingle)]));
}

function shortestSingle(value: number): number {
  for (let digits = 1; digits <= 9 && !Number.isInteger(value); digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

function decimalOf(raw: unknown, scale: number): unknown {
  const unscaled =
    raw instanceof Uint8Array
      ? BigInt.asIntN(8 * raw.length, BigInt(`0x0${Buffer.from(raw).toString('hex')}`))
      : BigInt(String(raw));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  const spelling = scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits;
  return parseJsonAsWritten(`${unscaled < 0n ? '-' : ''}${spelling}`);
}
