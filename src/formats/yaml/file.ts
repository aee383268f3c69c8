import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import type * as z from 'zod';
import { type ErrorCode, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { MAX_YAML_BYTES } from '../../contract/limits.ts';
import { suggestion } from '../../text/spelling.ts';
import { decodeText, lineBreaksIn } from '../encoding.ts';
import { expandedProblem, writtenProblem, YAML_TOO_LARGE } from './shape.ts';
import { retype, withPlainSyntax } from './tolerance.ts';

const PROBLEMS_SHOWN = 100;

interface YamlFile<Schema> {
  /** How messages name the file. */
  name: string;
  bytes: Uint8Array;
  schema: Schema;
  code?: ErrorCode;
  /** Top-level keys whose values are text however they look, all the way down. `name` and `version` always are. */
  textKeys?: string[];
}

/** Parses and validates a file that a user typed, and reports every problem with its line. */
export function parseYamlFile<Schema extends z.ZodType>(file: YamlFile<Schema>): z.output<Schema> {
  const refuse = (problems: string[]) => new TrainplaneError(file.code ?? 'invalid_input', problems.join('\n'));
  const lines = new LineCounter();
  const at = (offset: number | undefined) =>
    offset === undefined ? file.name : `${file.name}:${lines.linePos(offset).line}`;

  if (file.bytes.length > MAX_YAML_BYTES)
    throw new TrainplaneError(file.code ?? 'too_large', `${file.name}: ${YAML_TOO_LARGE}`);
  const text = asRealYaml(decodeText(file.bytes, file.name, file.code), file.schema);
  const written = writtenProblem(text);
  if (written) throw refuse([`${file.name}:${1 + lineBreaksIn(text.slice(0, written.offset))}: ${written.message}`]);
  const document = parseDocument(text, { lineCounter: lines, merge: true, prettyErrors: false, logLevel: 'error' });
  const [syntaxError] = document.errors;
  if (syntaxError)
    throw refuse([`${at(syntaxError.pos[0])}: this is not valid YAML. ${syntaxError.message}.${strayHint(text)}`]);
  const expanded = expandedProblem(document);
  if (expanded) throw refuse([`${at(expanded.offset)}: ${expanded.message}`]);
  keepAsWritten(document, ['name', 'version', ...(file.textKeys ?? [])]);
  // A key that was left with nothing after it means the same as no key.
  visit(document, {
    Pair: (_, { value }) => (isScalar(value) && value.source === '' && value.value === null ? visit.REMOVE : undefined),
  });

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: -1 }) ?? {};
  } catch (error) {
    throw refuse([`${file.name}: this is not valid YAML. ${messageOf(error)}.`]);
  }
  let result = file.schema.safeParse(value, { error: explain });
  if (!result.success && retype(value, result.error.issues, document)) {
    result = file.schema.safeParse(value, { error: explain });
  }
  if (result.success) return result.data;
  throw refuse(
    result.error.issues.slice(0, PROBLEMS_SHOWN).map((issue) => {
      const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
      const key = issue.path.length > 0 ? `${issue.path.join('.')}: ` : '';
      return `${at(offsetOf(document, path))}: ${key}${issue.message}`;
    }),
  );
}

/** A file that may have any keys is also read by other programs, such as a trainer, so it must be real YAML already. */
export function asRealYaml(text: string, { def }: z.ZodType): string {
  return (def as z.core.$ZodObjectDef).catchall?._zod.def.type === 'unknown' ? text : withPlainSyntax(text);
}

/** YAML would read `version: 1.10` as the number 1.1. */
function keepAsWritten(document: Document, keys: string[]): void {
  if (!isMap(document.contents)) return;
  for (const key of keys) {
    const node = document.get(key, true);
    if (!isNode(node)) continue;
    visit(node, {
      Scalar(_, scalar) {
        if (typeof scalar.value === 'number' || typeof scalar.value === 'boolean') scalar.value = scalar.source;
      },
    });
  }
}

function strayHint(text: string): string {
  if (text.includes('\u00a0'))
    return ' The file has no-break spaces, as text copied from a web page does. Replace them.';
  if (/^```/m.test(text)) return ' Remove the lines with ```.';
  const [, braced] = /^ *(prompt|system): +\{/m.exec(text) ?? [];
  if (braced) return ` Put the text after "${braced}:" in quotes, since it starts with a brace.`;
  if (/^ *(?:prompt|system): +".*\\/m.test(text)) return ' In double quotes, write a backslash twice.';
  const [, unspaced] = /^ *([\w-]+):[^\s/]/m.exec(text) ?? [];
  return unspaced ? ` Put a space after "${unspaced}:".` : '';
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject).shape);
    return issue.keys.map((key) => `unknown key "${key}". ${suggestion(key, known)}`).join(' ');
  }
  if (issue.code === 'invalid_value' && typeof issue.input === 'string') {
    return `"${issue.input}" is not known. ${suggestion(issue.input, issue.values.map(String))}`;
  }
  if (issue.code === 'invalid_type') {
    if (issue.input === undefined) return 'this key is missing. Add it.';
    const expected = ['object', 'record'].includes(issue.expected) ? '"key: value" pairs' : issue.expected;
    return `expected ${expected}, but found ${JSON.stringify(issue.input).slice(0, 60)}.`;
  }
  return undefined;
}

function offsetOf(document: Document, path: PropertyKey[]): number | undefined {
  for (let length = path.length; length > 0; length--) {
    const node = document.getIn(path.slice(0, length), true);
    if (isNode(node) && node.range) return node.range[0];
  }
  return undefined;
}
