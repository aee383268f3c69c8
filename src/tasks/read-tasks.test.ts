import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf } from '../../test/support/files.ts';
import { stringifyJsonAsWritten } from '../contract/json.ts';
import { readTasks } from './read-tasks.ts';

async function read(content: string | Buffer, declared = {}) {
  const tasks = [];
  for await (const { task } of readTasks(join(folderOf({ file: content }), 'file'), 'train.jsonl', declared))
    tasks.push(task);
  return tasks;
}
const idOf = async (row: object, declared = {}) => (await read(JSON.stringify(row), declared))[0]?.id;

const CLEAN = '{"question": "Café\u2028?", "answer": "007"}\n{"question": "二?", "answer": "2"}\n';

test.each([
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['CRLF and blank lines', CLEAN.replaceAll('\n', '\r\n \r\n')],
  ['CR alone', CLEAN.replaceAll('\n', '\r')],
  ['no final newline', CLEAN.trimEnd()],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['big-endian UTF-16 with no mark', Buffer.from(CLEAN, 'utf16le').swap16()],
])('a file with %s gives the same tasks', async (_, content) => {
  expect(await read(content)).toEqual(await read(CLEAN));
  expect(await read(content)).toMatchObject([{ prompt: 'Café\u2028?', answer: '007' }, { prompt: '二?' }]);
});

test('numbers stay as they were written, and further columns come along', async () => {
  const [task] = await read('{"id": 7, "Problem": "a", "Answer": 1.10, "big": 12345678901234567890}');
  expect(stringifyJsonAsWritten(task)).toBe(
    '{"id":"7","Problem":"a","Answer":1.10,"big":12345678901234567890,"prompt":"a","answer":1.10}',
  );
});

test('fields name the columns when the usual names do not', async () => {
  expect(
    await read('{"q": "a", "prompt": "no", "solution": "b"}', { fields: { prompt: 'q', answer: 'solution' } }),
  ).toMatchObject([{ prompt: 'a', answer: 'b', solution: undefined }]);
});

test('a missing id derives from the normalised prompt and the inputs, never from the answer', async () => {
  const id = await idOf({ prompt: 'Sort 1 23.', answer: 'a' });
  expect(await idOf({ messages: [{ role: 'user', content: ' SORT\t１ 23 .' }], answer: 'b', level: 2 })).toBe(id);
  expect(await idOf({ prompt: 'Sort 12 3.' })).not.toBe(id);
  const onBoard = (board: number[]) => idOf({ prompt: 'Move.', board }, { inputs: ['board'] });
  expect(await onBoard([1, 2])).not.toBe(await onBoard([2, 1]));
});

test('repeated rows are kept, each with an id of its own', async () => {
  expect(await read('{"id":"a","prompt":"x"}\n'.repeat(2))).toMatchObject([{ id: 'a' }, { id: 'a#2' }]);
});

test.each([
  ['{"prompt": "a"}\n\n{"prompt": "b",}', {}, 'train.jsonl:3: this is not JSON'],
  ['{"prompt": "a"}\n["b"]', {}, 'train.jsonl:2: this row is not an object'],
  ['{"prompt": "a", "gold": 1}', { fields: { answer: 'glod' } }, 'Did you mean "gold"?'],
  ['{"text": "a"}', {}, 'no prompt among the columns text'],
  ['{"prompt": " "}', {}, '"prompt" must be text that is not empty'],
  ['{"instruction": "a", "input": "b"}', {}, 'the prompt could be any of instruction, input'],
  ['{"qestion": "a"}', { fields: { prompt: 'question' } }, 'Did you mean "qestion"?'],
  [
    '{"id": 1, "prompt": "a"}\n{"id": 1, "prompt": "b"}',
    {},
    'train.jsonl:2: the id "1" already names another task, at train.jsonl:1',
  ],
  ['\n', {}, 'has no tasks'],
  [Buffer.from('{"prompt": "caf\xe9"}', 'latin1'), { encoding: 'utf-8' }, 'Save it as UTF-8'],
])('a bad file is refused with its place (%#)', async (content, declared, message) => {
  await expect(read(content, declared)).rejects.toThrow(message);
});
