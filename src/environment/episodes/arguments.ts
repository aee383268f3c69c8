import type { ParameterSchema } from '../../contract/episode.ts';
import { isJsonObject, type JsonObject, parseJson, stringifyJson } from '../../contract/json.ts';
import { shapeProblem } from '../../contract/json-shape.ts';

const IS_TYPE: Record<string, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  number: (value) => Number.isFinite(value) || typeof value === 'bigint',
  integer: (value) => Number.isInteger(value) || typeof value === 'bigint',
  boolean: (value) => typeof value === 'boolean',
  null: (value) => value === null,
  array: Array.isArray,
  object: isJsonObject,
};

/** Chat APIs give arguments as JSON text. A verifier should find them as an object, whichever way they came. */
export function readArguments(given: unknown): unknown {
  return coerce({ type: 'object' }, given ?? {});
}

/** The arguments as the tool will get them, or a sentence that tells the model what is wrong with them. */
export function checkArguments(
  schema: ParameterSchema,
  given: unknown,
): { accepted: JsonObject } | { problem: string } {
  const supplied = readArguments(given);
  if (!isJsonObject(supplied)) return { problem: 'The arguments must be an object.' };
  const { properties = {}, required = [] } = schema;
  const missing = required.find((name) => !Object.hasOwn(supplied, name));
  if (missing) return { problem: `The argument "${missing}" is missing.` };

  const accepted: [string, unknown][] = [];
  for (const [name, raw] of Object.entries(supplied)) {
    const parameter = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!parameter && schema.additionalProperties === false) {
      return { problem: `There is no argument "${name}". The arguments are: ${Object.keys(properties).join(', ')}.` };
    }
    const value = coerce(parameter ?? {}, raw);
    if (!fits(parameter ?? {}, value)) {
      return { problem: `The argument "${name}" must fit ${stringifyJson({ ...parameter, description: undefined })}.` };
    }
    accepted.push([name, value]);
  }
  return { accepted: Object.fromEntries(accepted) };
}

function fits(schema: ParameterSchema, value: unknown): boolean {
  const types = typeof schema.type === 'string' ? [schema.type] : (schema.type ?? []);
  if (types.length > 0 && !types.some((type) => IS_TYPE[type]?.(value))) return false;
  if (schema.enum && !schema.enum.includes(value)) return false;
  const { items } = schema;
  return !items || !Array.isArray(value) || value.every((item) => fits(items, item));
}

/** Models write "3" for 3, and chat APIs send the arguments as one JSON string. The reference server allows both. */
function coerce(schema: ParameterSchema, value: unknown): unknown {
  if (typeof value !== 'string' || fits(schema, value) || shapeProblem(value)) return value;
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}
