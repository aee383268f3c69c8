import { expect, test } from 'vitest';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import { manifestSchema } from './manifest.ts';

const VALID =
  'name: sums\nversion: 1.10\ntasks:\n  train: .\\data\\train.jsonl\nverifier: {kind: plugin, entry: "builtin:number"}\n';
const read = (content: string | Buffer) =>
  parseYamlFile({ name: 'environment.yaml', bytes: Buffer.from(content), schema: manifestSchema });

test('defaults are filled in, and the version stays as it was typed', () => {
  expect(read(VALID)).toMatchObject({
    version: '1.10',
    protocol: 'openenv',
    tasks: { train: 'data/train.jsonl' },
    timeouts: { tool: 30, verify: 30 },
  });
});

test.each([
  ['a byte-order mark and CRLF', Buffer.from(`\uFEFF${VALID.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\uFEFF${VALID}`, 'utf16le')],
])('a file with %s reads the same', (_, bytes) => {
  expect(read(bytes)).toEqual(read(VALID));
});

test.each([
  [`${VALID}max_step: 3`, 'environment.yaml:6: unknown key "max_step". Did you mean "max_steps"?'],
  [`${VALID}protocol: open-env`, 'environment.yaml:6: protocol: "open-env" is not known. Did you mean "openenv"?'],
  [`${VALID}max_steps: many`, 'environment.yaml:6: max_steps: expected number, but found "many".'],
  [`${VALID}name: again`, 'environment.yaml:6: this is not valid YAML.'],
  ['{name: a, version: "1", protocol: openenv-image, image: x, harness: y}', 'belongs to "protocol: nemo-gym"'],
  [`${VALID}image: x`, 'belongs to "protocol: openenv-image"'],
  [`${VALID}tools: tools.py:T`, 'write plugin/<file>:<name>'],
  [`${VALID}tools: plugin/../t.py:T`, 'write plugin/<file>:<name>'],
  [VALID.replace('builtin:number', 'builtin:numbr'), 'Did you mean "builtin:number"?'],
  [VALID.replace('.\\data', '..'), "environment.yaml:4: tasks.train: give a path inside the environment's folder"],
  [VALID.replace(/verifier.*/, ''), 'verifier: the protocol openenv needs this key'],
  ['', 'name: this key is missing. Add it.\nenvironment.yaml: version: this key is missing'],
])('a mistake is named with its place and its remedy (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
