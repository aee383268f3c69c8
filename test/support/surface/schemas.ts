import { type Entry, REQUIRED } from './surface.ts';

export interface Schema {
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema | boolean;
  additionalProperties?: Schema | boolean;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

type Content = { content?: Record<string, { schema: Schema }> };

interface Operation {
  description: string;
  parameters?: { in: string; name: string; required?: boolean; schema: Schema }[];
  requestBody?: Content;
  responses?: Record<string, Content>;
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
}

export function* routeEntries({ paths }: OpenApi): Generator<Entry> {
  for (const [url, operations] of Object.entries(paths)) {
    for (const [method, { description, parameters = [], requestBody, responses }] of Object.entries(operations)) {
      // No caller sees what a part of the path is named.
      const route = ['route', `${method.toUpperCase()} ${url.replace(/\{.*?\}/g, '{}')}`];
      yield [route, [description]];
      for (const { name, required, schema } of parameters.filter((one) => one.in !== 'path')) {
        yield [[...route, `?${name}`], [required && schema.default === undefined && REQUIRED]];
        yield* schemaEntries([...route, `?${name}`], schema, REQUIRED);
      }
      for (const { schema } of Object.values(requestBody?.content ?? {}))
        yield* schemaEntries([...route, 'takes'], schema, REQUIRED);
      for (const { schema } of Object.values(responses?.['200']?.content ?? {}))
        yield* schemaEntries([...route, 'gives'], schema, 'always');
    }
  }
}

/** `needed` is the trait of a field that the schema requires: a demand on input, and a promise of output. */
export function* schemaEntries(path: string[], schema: Schema, needed?: string): Generator<Entry> {
  const values = schema.enum ?? ('const' in schema ? [schema.const] : []);
  yield [path, values.length > 0 ? values.map((value) => JSON.stringify(value)) : [schema.type].flat()];
  const choices = schema.anyOf ?? schema.oneOf ?? [];
  // What one of several shapes needs, another need not.
  const isOneShape = choices.filter(({ properties }) => properties).length <= 1;
  for (const choice of choices) yield* schemaEntries(path, choice, isOneShape ? needed : undefined);
  for (const part of schema.allOf ?? []) yield* schemaEntries(path, part, needed);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    yield [[...path, name], [schema.required?.includes(name) && needed]];
    yield* schemaEntries([...path, name], field, needed);
  }
  for (const each of [schema.items, schema.additionalProperties]) {
    if (typeof each === 'object' && Object.keys(each).length > 0) yield* schemaEntries([...path, '*'], each, needed);
  }
}
