// Words ajv's errors as a sentence that a model can act on: which value, and what it must be.
import type { ErrorObject } from 'ajv';
import { stringifyJson } from '../../contract/json.ts';
import { originalOf } from './big-integers.ts';

const MAX_ALTERNATIVES = 4;
const MAX_KEY_LENGTH = 100;
const SUMMARIES = ['anyOf', 'oneOf', 'if', 'propertyNames'];
const CHOICES = ['enum', 'const'];
const TYPE_WORDS: Record<string, string> = {
  integer: 'an integer',
  array: 'an array',
  object: 'an object',
  null: 'null',
};

export interface Mistake {
  message: string;
  /** The argument as a whole has another type than any that is allowed. */
  isWrongType: boolean;
}

export function explain(name: string, value: unknown, errors: ErrorObject[]): Mistake {
  const specific = errors.filter(({ keyword }) => !SUMMARIES.includes(keyword));
  const closest = closestOf(specific.length > 0 ? specific : errors);
  const demands = new Map<string, Set<string>>();
  for (const error of closest) {
    const path = pathOf(name, value, error);
    demands.set(path, (demands.get(path) ?? new Set()).add(demandOf(error)));
  }
  const clauses = [...demands]
    .slice(0, MAX_ALTERNATIVES)
    .map(([path, all]) => `"${path}" ${[...all].slice(0, MAX_ALTERNATIVES).join(', or ')}`);
  return {
    message: `The argument ${clauses.join(', or else ')}.`,
    isWrongType: closest.every(({ keyword, instancePath }) => keyword === 'type' && instancePath === ''),
  };
}

/** A union gives an error for each member. The member that the model meant is taken to be the one that got furthest. */
function closestOf(errors: ErrorObject[]): ErrorObject[] {
  const scores = errors.map(progressOf);
  const best = scores.reduce((high, score) => Math.max(high, score), Number.NEGATIVE_INFINITY);
  return errors.filter((_, at) => scores[at] === best);
}

function progressOf({ keyword, instancePath, schema }: ErrorObject): number {
  const depth = instancePath.split('/').length;
  // A field with one allowed value is a tag, and a wrong tag says that another member was meant.
  const isTag = keyword === 'const' || (keyword === 'enum' && (schema as unknown[]).length === 1);
  if (isTag) return depth - 0.75;
  if (keyword === 'type' || CHOICES.includes(keyword)) return depth;
  return depth + 0.5;
}

function pathOf(name: string, value: unknown, { instancePath, params }: ErrorObject): string {
  const keys = instancePath.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  let [path, parent] = [name, value];
  for (const key of [...keys.slice(1), ...(params.missingProperty === undefined ? [] : [params.missingProperty])]) {
    if (Array.isArray(parent)) path += `[${key}]`;
    else path += /^[\p{L}_][\p{L}\d_]{0,99}$/u.test(key) ? `.${key}` : `[${quoted(key)}]`;
    parent = (parent as Record<string, unknown> | undefined)?.[key];
  }
  return path;
}

function demandOf(error: ErrorObject): string {
  const demand = ruleOf(error);
  return error.propertyName === undefined ? demand : `has the key ${quoted(error.propertyName)}, but a key ${demand}`;
}

function ruleOf({ keyword, params, parentSchema = {}, message }: ErrorObject): string {
  const schema = originalOf(parentSchema);
  if (keyword === 'enum' || (keyword === 'type' && Array.isArray(schema.enum))) {
    return `must be one of ${stringifyJson(schema.enum)}`;
  }
  switch (keyword) {
    case 'type':
      return `must be ${[params.type].flat().map(typeInWords).join(' or ')}`;
    case 'const':
      return `must be ${stringifyJson(schema.const)}`;
    case 'required':
      return 'is missing';
    case 'additionalProperties': {
      const known = Object.keys(schema.properties ?? {}).join(', ') || 'none';
      return `has no field ${quoted(params.additionalProperty)} (its fields are: ${known})`;
    }
    case 'uniqueItems':
      return 'must not have the same item twice';
    default:
      return message?.replace('NOT', 'not') ?? 'is not valid';
  }
}

function typeInWords(type: string): string {
  return TYPE_WORDS[type] ?? `a ${type}`;
}

function quoted(key: string): string {
  return JSON.stringify(key.length > MAX_KEY_LENGTH ? `${key.slice(0, MAX_KEY_LENGTH)}…` : key);
}
