import { expect, test } from 'vitest';
import * as z from 'zod';
import { MAX_YAML_ALIASES, MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES } from '../../contract/limits.ts';
import { parseYamlFile } from './file.ts';

const read = (text: string) => parseYamlFile({ name: 'a.yaml', bytes: Buffer.from(text), schema: z.unknown() });
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => line(i)).join('\n');
const inFlow = (depth: number) => `${'['.repeat(depth)}1${']'.repeat(depth)}`;
const indented = (depth: number) => `${lines(depth, (level) => `${' '.repeat(level)}a:`)} 1`;
const uses = (count: number) => `base: &base {lr: 1}\n${lines(count, (index) => `k${index}: {<<: *base}`)}`;
const growing = (count: number, value: (alias: string) => string) =>
  `a0: &a0 {x: 1}\n${lines(count, (index) => `a${index + 1}: &a${index + 1} ${value(`*a${index}`)}`)}`;

test('a file at each limit is read', () => {
  expect(read(inFlow(MAX_YAML_DEPTH))).toHaveLength(1);
  expect(read(indented(MAX_YAML_DEPTH))).toHaveProperty('a.a.a');
  expect(read(uses(MAX_YAML_ALIASES))).toHaveProperty('k999.lr', 1);
  expect(read(lines(MAX_YAML_VALUES - 1, () => '- a'))).toHaveLength(MAX_YAML_VALUES - 1);
});

test.each([
  ['too many bytes', `a: ${'x'.repeat(MAX_YAML_BYTES)}`, 'a.yaml: this file is over 4 MiB'],
  ['one bracket too many', inFlow(MAX_YAML_DEPTH + 1), 'a.yaml:1: this is nested over 100 levels'],
  ['a million brackets', '['.repeat(1_000_000), 'nested over 100 levels'],
  ['a million dashes', '- '.repeat(1_000_000), 'nested over 100 levels'],
  ['too much indentation', indented(MAX_YAML_DEPTH + 1), 'nested over 100 levels'],
  ['too many values', `[${'a,'.repeat(1_000_000)}]`, 'over 50,000 keys and values'],
  ['too many aliases', uses(MAX_YAML_ALIASES + 1), 'a.yaml:1002: this file has over 1,000 aliases'],
  ['aliases that double', growing(40, (alias) => `[${alias}, ${alias}]`), 'written out, this file has over 50,000'],
  [
    'merges that double',
    growing(40, (alias) => `{<<: [${alias}, ${alias}]}`),
    'written out, this file has over 50,000',
  ],
  ['aliases that nest', growing(200, (alias) => `[${alias}]`), 'written out, this is nested over 100'],
  [
    'aliases of long text',
    `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(50)}]`,
    'written out, this file is over 4 MiB',
  ],
])('a file with %s is refused', (_, text, message) => {
  expect(() => read(text)).toThrow(message);
});
