import { posix } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { cases, unlessRefused } from '../../../test/support/properties.ts';
import { parsePluginEntry } from '../../contract/plugin-entry.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import type { Format } from '../drivers/native/packaging.ts';
import { manifestSchema } from './manifest.ts';

const read = (content: string | Uint8Array) =>
  parseYamlFile({ name: 'environment.yaml', bytes: Buffer.from(content), schema: manifestSchema });
const NAMES_THE_FILE = /^environment\.yaml/;

const word = fc.stringMatching(/^[a-z][a-z0-9_-]{0,8}$/);
const path = fc.array(word, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const entry = fc.tuple(path, fc.constantFrom('py', 'mjs')).map(([file, type]) => `plugin/${file}.${type}:main`);
const url = word.map((route) => `https://envs.example/${route}`);
const seconds = fc.integer({ min: 1, max: 86_400 });
const prose = fc
  .array(
    fc.oneof(word, fc.constantFrom(' ', ': ', '#', '\n', '"', "'", '- ', '|', 'null', '1.10', 'é', '数', '“', '”')),
  )
  .map((parts) => `A${parts.join('')}.`);

const served = fc.record(
  {
    tasks: fc.record({ train: path, eval: path, inputs: fc.array(word) }, { requiredKeys: ['train'] }),
    verifier: fc.oneof(
      fc.record({ kind: fc.constant('plugin'), entry: fc.oneof(entry, fc.constant('builtin:exact')) }),
      fc.record({ kind: fc.constant('rubric'), rubric: word }),
      fc.record({ kind: fc.constant('endpoint'), url }),
    ),
    files: fc.record({ train: path }),
    tools: entry,
    max_steps: fc.integer({ min: 1 }),
    timeouts: fc.record({ tool: seconds, verify: seconds }),
    reward_range: fc.tuple(fc.integer({ max: 0 }), fc.integer({ min: 1 })),
    sandbox: fc.record({ required: fc.boolean() }),
  },
  { requiredKeys: ['tasks', 'verifier'] },
);
const manifest = fc
  .tuple(
    fc.record(
      {
        name: fc.oneof(word, fc.constantFrom('1.10', '007', '1e3', 'true', '0x1f')),
        version: fc.stringMatching(/^v?\d[0-9a-fx.+-]{0,6}$/),
        description: prose,
      },
      { requiredKeys: ['name', 'version'] },
    ),
    fc.oneof(
      served,
      served.map((keys) => ({ ...keys, protocol: 'nemo-gym', harness: 'alice/loop' })),
      fc.record({ protocol: fc.constant('openenv-remote'), url: fc.oneof(url, fc.record({ train: url, eval: url })) }),
    ),
  )
  .map(([identity, rest]) => ({ ...identity, ...rest }));

const writer = fc.constantFrom<(value: object) => string>(
  (value) => JSON.stringify(value),
  (value) => JSON.stringify(value, null, '\t'),
  (value) => stringify(value),
  (value) => stringify(value, { collectionStyle: 'flow' }),
  (value) => stringify(value, { indent: 4, indentSeq: false, defaultStringType: 'QUOTE_SINGLE' }),
  // People do not quote what merely looks like a number.
  (value) => stringify(value).replace(/^(name|version): "(.*)"$/gm, '$1: $2'),
);
const encoder = fc.constantFrom<(text: string) => Buffer>(
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
);

test('a manifest means the same however it is written and encoded, and again once it is stored', () => {
  const property = fc.property(manifest, writer, encoder, (given, write, encode) => {
    const parsed = read(encode(write(given)));
    expect(parsed).toEqual({ protocol: 'openenv', max_workers: 1024, timeouts: { tool: 30, verify: 30 }, ...given });
    expect(manifestSchema.parse(JSON.parse(JSON.stringify(parsed)))).toEqual(parsed);
  });
  fc.assert(property, cases(60));
});

test('an unknown key is refused by name and line, at any depth', () => {
  const property = fc.property(manifest, fc.nat(), word, (given, choice, suffix) => {
    const copy = structuredClone(given);
    const mappings = [copy, ...Object.values(copy)].filter((value) => value.constructor === Object);
    Object.assign(mappings[choice % mappings.length] ?? {}, { [`stray_${suffix}`]: 1 });
    const text = stringify(copy);
    const line = text.split('\n').findIndex((each) => each.includes(`stray_${suffix}: 1`)) + 1;
    expect(() => read(text)).toThrow(new RegExp(`^environment.yaml:${line}: .*unknown key "stray_${suffix}"`));
  });
  fc.assert(property, cases(60));
});

test('no path that is accepted leads out of the folder', () => {
  const twisted = fc
    .array(fc.constantFrom('..', '.', '/', '/', '\\', 'a', 'plugin', 'C:', ' '), { maxLength: 8 })
    .map((parts) => parts.join(''));
  const property = fc.property(twisted, fc.constantFrom('train', 'files', 'tools'), (text, key) => {
    const given = {
      name: 'a',
      version: '1',
      verifier: { kind: 'plugin', entry: 'builtin:exact' },
      tasks: { train: key === 'train' ? text : 'a' },
      files: { eval: key === 'files' ? text : 'b' },
      tools: key === 'tools' ? `plugin/${text}t.py:T` : 'plugin/t.py:T',
    };
    const parsed = unlessRefused(() => read(JSON.stringify(given)), NAMES_THE_FILE);
    for (const accepted of parsed ? pathsOf(parsed) : []) expect(posix.resolve('/in', accepted)).toMatch(/^\/in\/./);
  });
  fc.assert(property, cases(250));
});

test('a damaged file is read or refused, and never crashes the reader', () => {
  const SYNTAX = [
    '&a ',
    '*a',
    '<<: ',
    '!!binary ',
    '!!set ',
    '? ',
    '[',
    '{',
    '}',
    ': ',
    '\n',
    '\t',
    '---\n',
    '%',
    '.nan',
  ];
  const edit = fc.record({
    at: fc.nat(),
    cut: fc.nat(12),
    put: fc.oneof(fc.constantFrom('', '__proto__', ...SYNTAX), fc.string({ unit: 'binary', maxLength: 2 })),
  });
  const damaged = fc
    .tuple(manifest, writer, fc.array(edit, { minLength: 1, maxLength: 4 }))
    .map(([given, write, edits]) =>
      edits.reduce((text, { at, cut, put }) => {
        const start = at % (text.length + 1);
        return text.slice(0, start) + put + text.slice(start + cut);
      }, write(given)),
    );
  const circular = fc.constantFrom('name', 'max_steps', 'tasks').map((key) => `${key}: &a [*a]`);
  const file = fc.oneof({ weight: 20, arbitrary: damaged }, fc.uint8Array(), fc.json(), circular);
  const property = fc.property(file, (content) => {
    const parsed = unlessRefused(() => read(content), NAMES_THE_FILE);
    if (parsed) expect(manifestSchema.parse(parsed)).toEqual(parsed);
  });
  fc.assert(property, cases(200));
});

function pathsOf({ tasks, files, tools = '' }: Format): string[] {
  return [tasks?.train ?? '', files?.eval ?? '', parsePluginEntry(tools)?.file ?? ''];
}
