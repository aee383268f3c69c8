// What people type that is not what YAML or a schema asks for, but can mean only one thing.
import { type Document, isScalar } from 'yaml';
import type * as z from 'zod';

const STARTS_BLOCK = /(?:^|[:-] +)[|>][+\-\d]{0,2}(?: +#.*)?\s*$/;
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** Undoes what editors, web pages and input methods do to YAML. Lines keep their numbers, and block text its content. */
export function withPlainSyntax(text: string): string {
  // Among lines that are indented with spaces, a tab stands for one of their levels.
  const [tab = '    '] = /^ +(?=[^\s#])/m.exec(text) ?? [];
  const asSpaces = (indent: string) =>
    indent.replaceAll('\t', tab).replaceAll('\u3000', '  ').replaceAll('\u00a0', ' ');
  let block: { parentIndent: number; indent?: string } | undefined;
  const lines = text.split('\n').map((line) => {
    const [indent = ''] = /^[ \t\u00a0\u3000]*/.exec(line) ?? [];
    if (indent === line) return block ? line : '';
    if (block && asSpaces(indent).length > block.parentIndent) {
      block.indent ??= indent;
      return line.startsWith(block.indent) ? asSpaces(block.indent) + line.slice(block.indent.length) : line;
    }
    const plain = asSpaces(indent) + withPlainPunctuation(line.slice(indent.length));
    const [beforeKey = ''] = /^ *(?:- +(?=[\w.-]+:))?/.exec(plain) ?? [];
    block = STARTS_BLOCK.test(plain) ? { parentIndent: beforeKey.length } : undefined;
    return plain.startsWith('```') ? '' : plain;
  });
  return lines.join('\n').replace(/\n---\s*$/, '\n');
}

/** Gives each value that an issue is about the type that was expected, if it spells one. Tells whether any did. */
export function retype(
  value: unknown,
  issues: z.core.$ZodIssue[],
  document: Document,
  base: PropertyKey[] = [],
): boolean {
  const changes = issues.map((issue) => {
    const path = [...base, ...issue.path];
    // A lone value beside a union's list would always pass for a list of one, so only what is inside is retyped.
    if (issue.code === 'invalid_union') {
      return issue.errors.some((branch) =>
        retype(
          value,
          branch.filter((one) => one.path.length > 0),
          document,
          path,
        ),
      );
    }
    const [key, node] = [path.at(-1), document.getIn(path, true)];
    if (issue.code !== 'invalid_type' || key === undefined || !isScalar(node) || node.value === null) return false;
    const parent = path.slice(0, -1).reduce((inner, step) => Reflect.get(Object(inner), step), value);
    const retyped = asType(issue.expected, node.source ?? String(node.value));
    return retyped !== undefined && Reflect.set(Object(parent), key, retyped);
  });
  return changes.includes(true);
}

function asType(expected: string, spelling: string): unknown {
  if (expected === 'string') return spelling;
  if (expected === 'array') return spelling.split(',').map((item) => item.trim());
  if (expected === 'boolean') return BOOLEANS.get(spelling.trim().toLowerCase());
  const plain = spelling.normalize('NFKC').trim();
  return expected === 'number' && NUMBER.test(plain) ? Number(plain) : undefined;
}

function withPlainPunctuation(line: string): string {
  return line
    .replace(/^-\u00a0/, '- ')
    .replace(/^((?:- )?[A-Za-z_][\w.-]*)(?:：|:[\u00a0\u3000])\s*/, '$1: ')
    .replace(/(?<![\u00a0\u3000])[\u00a0\u3000]+$/, '')
    .replace(/^((?:- )?[\w.-]+: +|- +)[“‘]([^“”‘’']*)[”’]$/, "$1'$2'")
    .replace(
      /^([\w.-]+: +)([[{][^"']*[\]}])$/,
      (_, key, flow) => key + flow.replace(/[“”]/g, '"').replaceAll('\u00a0', ' '),
    );
}
