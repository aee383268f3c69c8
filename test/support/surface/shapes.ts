import { type Entry, nameOf, TYPE } from './surface.ts';

export interface ShapeRules {
  /** Matches the entries whose contents differ between machines, or are recorded elsewhere. Only their type is kept. */
  opaque?: RegExp;
  /** Matches the entries whose values callers compare, such as an error's code. */
  literal?: RegExp;
}

/** The fields and types that these real replies have. A field that no reply lacks is promised `always`. */
export function* shapeEntries(path: string[], replies: unknown[], rules: ShapeRules): Generator<Entry> {
  const name = nameOf(path);
  const scalars = replies.filter((reply) => typeof reply !== 'object');
  const values = rules.literal?.test(name) ? scalars.map((value) => JSON.stringify(value)) : [];
  yield [path, [...replies.map((reply) => TYPE + typeOf(reply)), ...values]];
  if (rules.opaque?.test(name)) return;

  const items = replies.filter(Array.isArray).flat();
  if (items.length > 0) yield* shapeEntries([...path, '*'], items, rules);

  const objects = replies.filter((reply) => typeOf(reply) === 'object') as Record<string, unknown>[];
  for (const field of new Set(objects.flatMap(Object.keys))) {
    const found = objects.filter((object) => field in object).map((object) => object[field]);
    yield [[...path, field], [found.length === objects.length && 'always']];
    yield* shapeEntries([...path, field], found, rules);
  }
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
