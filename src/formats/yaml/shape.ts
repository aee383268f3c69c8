// Keeps a small YAML file from becoming a huge or endless value.
import { CST, type Document, isAlias, isCollection, isPair, isScalar, Lexer, type Node, Parser } from 'yaml';
import {
  formatCount,
  MAX_YAML_ALIASES,
  MAX_YAML_BYTES,
  MAX_YAML_DEPTH,
  MAX_YAML_VALUES,
  MIB,
} from '../../contract/limits.ts';

export interface YamlProblem {
  message: string;
  offset?: number;
}

interface Extent {
  values: number;
  characters: number;
  depth: number;
}

export const YAML_TOO_LARGE = `this file is over ${MAX_YAML_BYTES / MIB} MiB. Move long text and lists to files of their own.`;
const TOO_DEEP = `this is nested over ${MAX_YAML_DEPTH} levels deep. Flatten it.`;
const TOO_MANY = `this file has over ${formatCount(MAX_YAML_VALUES)} keys and values. Move long lists to files of their own.`;
const STARTS_VALUE = ['scalar', 'single-quoted-scalar', 'double-quoted-scalar', 'flow-map-start', 'flow-seq-start'];
/** The parser keeps each comment, space and comma too. No file that is within the other limits needs more. */
const MAX_TOKENS = 10 * MAX_YAML_VALUES;

/** For text that is not parsed yet. It stops reading at the first limit. */
export function writtenProblem(text: string): YamlProblem | undefined {
  const parser = new Parser();
  let [tokens, values, aliases] = [0, 0, 0];
  for (const token of new Lexer().lex(text)) {
    const { offset } = parser;
    const type = CST.tokenType(token) ?? '';
    for (const _document of parser.next(token));
    // Besides the collections, its stack holds the document and a scalar.
    if (parser.stack.length > MAX_YAML_DEPTH + 2) return { message: TOO_DEEP, offset };
    if (STARTS_VALUE.includes(type)) values += 1;
    if (values > MAX_YAML_VALUES || ++tokens > MAX_TOKENS) return { message: TOO_MANY, offset };
    if (type === 'alias' && ++aliases > MAX_YAML_ALIASES)
      return { message: `this file has over ${formatCount(MAX_YAML_ALIASES)} aliases. Use fewer.`, offset };
  }
  return undefined;
}

/** Measures a document as it would be with each alias written out, without doing that. */
export function expandedProblem(document: Document): YamlProblem | undefined {
  /** An anchor has no extent until its node ends. */
  const anchors = new Map<string, { extent?: Extent }>();
  let problem: YamlProblem | undefined;

  const measure = (node: unknown): Extent => {
    const extent = { values: 1, characters: isScalar(node) ? (node.source?.length ?? 0) : 0, depth: 0 };
    const { anchor, range } = (node ?? {}) as Partial<Node>;
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      const message = `*${node.source} is inside the value that it stands for. Remove it.`;
      if (target && !target.extent) problem ??= { message, offset: range?.[0] };
      return target?.extent ?? extent;
    }
    const own: { extent?: Extent } = {};
    if (anchor) anchors.set(anchor, own);
    const parts = isCollection(node)
      ? node.items.flatMap((item) => (isPair(item) ? [item.key, item.value] : item))
      : [];
    for (const { values, characters, depth } of parts.map(measure)) {
      extent.values += values;
      extent.characters += characters;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    const message = objectionTo(extent);
    if (message)
      problem ??= {
        message: `${anchors.size > 0 ? 'with its aliases written out, ' : ''}${message}`,
        offset: range?.[0],
      };
    own.extent = extent;
    return extent;
  };
  measure(document.contents);
  return problem;
}

function objectionTo({ values, characters, depth }: Extent): string | undefined {
  if (depth > MAX_YAML_DEPTH) return TOO_DEEP;
  if (values > MAX_YAML_VALUES) return TOO_MANY;
  return characters > MAX_YAML_BYTES ? YAML_TOO_LARGE : undefined;
}
