import { isJsonObject, type JsonObject } from '../contract/json.ts';

/** The value as JSON data. What has no such form is named, never dropped in silence. */
export function plain(value: unknown, ancestors: unknown[] = []): unknown {
  if (value === undefined || value === null) return null;
  if (typeof value === 'function' || typeof value === 'symbol') return `<${typeof value}>`;
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value !== 'object') return value;
  if (ancestors.includes(value)) return '<cycle>';
  if (value instanceof Date) return value.toJSON();
  const inner = (item: unknown) => plain(item, [...ancestors, value]);
  if (Array.isArray(value) || value instanceof Set || ArrayBuffer.isView(value))
    return Array.from(value as unknown[], inner);
  const entries = value instanceof Map ? [...value] : Object.entries(isJsonObject(value) ? value : publicFields(value));
  return Object.fromEntries(entries.map(([key, item]) => [String(key), inner(item)]));
}

export function publicState(instance: object): unknown {
  return plain(publicFields(instance), [instance]);
}

function publicFields(instance: object): JsonObject {
  return Object.fromEntries(Object.entries(instance).filter(([name]) => !name.startsWith('_')));
}
