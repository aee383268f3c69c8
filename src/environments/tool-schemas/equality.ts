// The keywords that compare values. ajv's own would round big integers, and its `uniqueItems` takes quadratic time.
import type { FuncKeywordDefinition } from 'ajv';
import { isJsonObject } from '../../contract/json.ts';
import { originalOf } from './big-integers.ts';

type Keyword = FuncKeywordDefinition & { keyword: string };

export const EQUALITY_KEYWORDS: Keyword[] = [
  { keyword: 'enum', schemaType: 'array', errors: false, compile: (options) => isOneOf(originalOf(options)) },
  { keyword: 'const', errors: false, compile: (_, parent) => isOneOf([originalOf(parent).const]) },
  {
    keyword: 'uniqueItems',
    type: 'array',
    schemaType: 'boolean',
    errors: false,
    validate: (isWanted: boolean, items: unknown[]) =>
      !isWanted || new Set(originalOf(items).map(canonical)).size === items.length,
  },
];

function isOneOf(options: unknown[]): ReturnType<NonNullable<Keyword['compile']>> {
  const allowed = new Set(options.map(canonical));
  const hasContainers = options.some(isContainer);
  return (value, context) => {
    if (isContainer(value)) return hasContainers && allowed.has(canonical(originalOf(value)));
    const isRounded = typeof value === 'number' && context?.parentData;
    return allowed.has(canonical(isRounded ? originalOf(context.parentData)[context.parentDataProperty] : value));
  };
}

function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** The same text for equal values, whatever the order of their keys. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isJsonObject(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}
