import { expect, test } from 'vitest';
import * as z from 'zod';
import { rubricSchema } from '../../contract/rubric.ts';
import { manifestSchema } from '../../environments/package/manifest.ts';
import { parseYamlFile } from './file.ts';

const CLEAN = `name: sums
version: 1.0.0
description: "2024"
tasks:
  train: train.jsonl
  inputs: [board, turn]
verifier: {kind: plugin, entry: "builtin:number"}
max_steps: 8
timeouts:
  tool: 1.5
sandbox:
  required: true
`;
const read = (text: string | Buffer, schema: z.ZodType = manifestSchema) =>
  parseYamlFile({ name: 'a.yaml', bytes: Buffer.from(text), schema });

test.each([
  ['numbers in quotes', CLEAN.replace(': 8', ': "8"').replace('1.5', "'1.5'")],
  ['a yes', CLEAN.replace('true', 'Yes')],
  ['text that looks like a number', CLEAN.replace('"2024"', '2024')],
  ['a list without brackets', CLEAN.replace('[board, turn]', 'board, turn')],
  ['tabs', CLEAN.replaceAll('  ', '\t')],
  ['a tab among spaces', CLEAN.replace('  train', '\ttrain')],
  ['no-break spaces', CLEAN.replaceAll(' ', '\u00a0').replace('"builtin:number"', '“builtin:number”')],
  ['full-width colons and digits', CLEAN.replace('max_steps: 8', 'max_steps：８').replace('tasks:', 'tasks：')],
  ['typographic quotes', CLEAN.replace('train.jsonl', '“train.jsonl”')],
  ['a code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
  ['dashes above and below', `---\n${CLEAN}---\n`],
])('a manifest with %s reads the same', (_, text) => {
  expect(read(text)).toEqual(read(CLEAN));
});

test('GB18030 is read, and Windows-1252 is not taken for it', () => {
  const described = (bytes: string) => read(Buffer.from(CLEAN.replace('2024', bytes), 'latin1'));
  expect(described('\xbc\xd3\xb7\xa8')).toMatchObject({ description: '加法' });
  expect(described('Janet\x92s')).toMatchObject({ description: 'Janet’s' });
  expect(() => described('Janet\x81 ')).toThrow('a.yaml:3: this is not UTF-8');
});

test("a block of text is left as it is, and a rubric's numbers may be quoted", () => {
  const text = `name: r\nversion: 1\ninstructions: |\n\tNote：“this”\n\t\tcode\n\t\`\`\`
criteria:\n\t- {name: a, description: b, weight: "2", scale: ["0", "4"]}`;
  expect(read(text, rubricSchema)).toMatchObject({
    instructions: 'Note：“this”\n\tcode\n```\n',
    criteria: [{ weight: 2, scale: { min: 0, max: 4 } }],
  });
});

test("a block in a list's item ends at the item's next key", () => {
  const text = 'name: r\nversion: 1\ncriteria:\n\t- description: |\n\t\tb\n\t  name: a\n\t  scale: [0, 4]';
  expect(read(text, rubricSchema)).toMatchObject({ criteria: [{ name: 'a', description: 'b\n' }] });
});

test('a file that a trainer will read too must be real YAML', () => {
  expect(() => read('optimizer:\n\tlr: 1\n', z.looseObject({}))).toThrow('a.yaml:2: this is not valid YAML. Tabs');
});

test.each([
  [CLEAN.replace(': 8', ': "8.5"'), 'a.yaml:8: max_steps: expected int'],
  [CLEAN.replace('1.5', '1,5'), 'a.yaml:10: timeouts.tool: expected number, but found "1,5".'],
  [CLEAN.replace('inputs: [board, turn]', 'evaluation: a'), 'unknown key "evaluation". Did you mean "eval"?'],
  [CLEAN.replace('max_steps', 'Max-Steps'), 'Did you mean "max_steps"?'],
  [CLEAN.replace(': 8', ':8'), 'Put a space after "max_steps:".'],
])('what is in doubt is refused with its place (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
