import { parseJson } from './json.ts';
import { shapeProblem } from './json-shape.ts';

/** Chat APIs give arguments as JSON text. Tools and verifiers should find them as an object, whichever way they came. */
export function readArguments(given: unknown): unknown {
  return fromJsonText(given ?? {});
}

/** What the value spells if it is JSON text, and otherwise the value itself. */
export function fromJsonText(value: unknown): unknown {
  if (typeof value !== 'string' || shapeProblem(value)) return value;
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}
