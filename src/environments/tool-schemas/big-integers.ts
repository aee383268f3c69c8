// ajv knows no bigint, so it validates a copy that has the nearest number in the place of each.
import { isJsonObject } from '../../contract/json.ts';

const originals = new WeakMap<object, object>();

/** Only the lists and objects that hold a bigint are copied. */
export function withoutBigIntegers(value: unknown): unknown {
  if (typeof value === 'bigint') return Math.max(-Number.MAX_VALUE, Math.min(Number(value), Number.MAX_VALUE));
  if (!Array.isArray(value) && !isJsonObject(value)) return value;
  const container = value as Record<string | number, unknown>;
  let copy: typeof container | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const item = withoutBigIntegers(container[key]);
    if (item === container[key]) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as typeof container;
    copy[key] = item;
  }
  if (copy) originals.set(copy, value);
  return copy ?? value;
}

/** The list or object that this one is a copy of, with its integers exact. */
export function originalOf<Container extends object>(container: Container): Container {
  return (originals.get(container) ?? container) as Container;
}
