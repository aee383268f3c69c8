import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { folderOf, jsonl } from '../../../test/support/files.ts';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { readTasks } from '../read-tasks.ts';

async function read(name: string, content: string | Buffer, declared = {}) {
  const [tasks, lines, notes] = [[] as object[], [] as number[], [] as string[]];
  const path = join(folderOf({ [name]: content }), name);
  for await (const { task, line } of readTasks(path, name, declared, (note, place) =>
    notes.push(`${place}: ${note}`),
  )) {
    tasks.push(task);
    lines.push(line);
  }
  return { tasks, lines, notes };
}
const parquet = (name: string) => readFileSync(join(INSTALL_ROOT, 'test/fixtures/parquet', `${name}.parquet`));

const ROWS = [
  { question: '加法, "a";\nb?', answer: '007' },
  { question: 'A 5" nail?', answer: '9007199254740993' },
];
const TASKS = ROWS.map(({ question, answer }) => ({ prompt: question, answer }));
const table = (separator: string) =>
  `question|answer\n"加法, ""a"";\nb?"|007\nA 5" nail?|9007199254740993\n`.replaceAll('|', separator);
const CSV = table(',');

test.each<[string, string, string | Buffer, number[]]>([
  ['plain', 'a.csv', CSV, [2, 4]],
  ['a mark, CRLF and blank rows', 'a.csv', `\uFEFF\n${CSV},\n\n`.replaceAll('\n', '\r\n'), [3, 5]],
  ['semicolons and capitals', 'a.CSV', table(';').replace('question;answer', 'Question;ANSWER'), [2, 4]],
  ["Excel's separator line", 'a.csv', `sep=;\n${table(';')}`, [3, 5]],
  ['titles', 'a.csv', `Question\nMade by Ann,\n\n${CSV}`, [5, 7]],
  ['padding', 'a.csv', table(', '), [2, 4]],
  ['an index and a text formula', 'a.csv', CSV.replace(/^(?=[q"A])/gm, ',').replace('007', '"=""007"""'), [2, 4]],
  ['tabs', 'a.tsv.gz', gzipSync(table('\t')), [2, 4]],
  ['lines', 'a.jsonl.gz', gzipSync(jsonl(ROWS)), [1, 2]],
  ['lines under another name', 'a.json', jsonl(ROWS), [1, 2]],
  ['a list', 'a.json', JSON.stringify(ROWS, null, 1), [2, 6]],
  ['a list under another name', 'a.jsonl', JSON.stringify(ROWS), [1, 1]],
  ['indented rows', 'a.jsonl', ROWS.map((row) => JSON.stringify(row, null, 1)).join('\n'), [1, 5]],
  ['a wrapper', 'a.json', JSON.stringify({ tags: ['x'], about: { a: [1] }, data: ROWS, n: 2 }), [1, 1]],
])('%s: %s gives the same tasks, with their lines', async (_, name, content, lines) => {
  expect(await read(name, content)).toMatchObject({ tasks: TASKS, lines, notes: [] });
});

test.each([
  ['GB18030', 'a.csv', Buffer.from(CSV.replace('加法', '\xbc\xd3\xb7\xa8'), 'latin1')],
  ['UTF-16', 'a.txt', Buffer.from(`\uFEFF${table('\t')}`, 'utf16le')],
])('%s gives the same tasks, and a note', async (encoding, name, content) => {
  const notes = [expect.stringContaining(`${name}: this file is not UTF-8, and was read as ${encoding}`)];
  expect(await read(name, content)).toMatchObject({ tasks: TASKS, lines: [2, 4], notes });
});

test('rows, line ends and characters may straddle chunks, and GB18030 may show late', async () => {
  const prompts = Array.from({ length: 3000 }, (_, n) => `${'x"\\]'.repeat(50)}${n < 2000 ? '' : '加法'}${n}`);
  const encoded = (text: string) =>
    Buffer.from(text.replaceAll('加法', '\xbc\xd3\xb7\xa8').replaceAll('\n', '\r\n'), 'latin1');
  const data = prompts.map((prompt) => ({ prompt }));
  for (const [name, text, lastLine] of [
    ['a.jsonl', jsonl(data), 3000],
    ['a.json', JSON.stringify({ data }, null, 1), 9000],
    ['a.csv', `prompt\n${prompts.join('\n')}`, 3001],
  ] as const) {
    const { tasks, lines } = await read(name, encoded(text));
    expect(tasks).toMatchObject(data);
    expect(lines.at(-1)).toBe(lastLine);
  }
});

test("Parquet's numbers keep their digits", async () => {
  const { tasks } = await read('a.parquet.gz', gzipSync(parquet('types')));
  expect(tasks.map(stringifyJsonAsWritten)).toEqual([
    expect.stringContaining(
      '"answer":9007199254740993,"code":"007","weight":0.1,"price":1.10,"day":"2024-01-02","cells":[1,2]',
    ),
    expect.stringContaining('"question":"二?","answer":7,"code":null,"weight":null,"price":null,"day":null,"cells":[]'),
  ]);
});

const CHAT = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'What is 5 + 9?' },
];
const gym = (request: object) => jsonl([{ responses_create_params: request, question: 'no', expected_answer: '14' }]);

test.each<[string, string, string | Buffer, object?]>([
  ['verl', 'a.parquet', parquet('verl')],
  ['NeMo Gym', 'a.jsonl', gym({ input: CHAT, tools: [] })],
  ['NeMo Gym instructions', 'a.jsonl', gym({ instructions: 'Be brief.', input: 'What is 5 + 9?' })],
  [
    'NeMo Gym parts',
    'a.jsonl',
    gym({ input: CHAT.map(({ role, content: text }) => ({ role, content: [{ type: 'input_text', text }] })) }),
  ],
  [
    'ShareGPT',
    'a.jsonl',
    jsonl([
      {
        conversations: [
          ['system', 'Be brief.'],
          ['human', 'What is 5 + 9?'],
          ['gpt', '14'],
        ].map(([from, value]) => ({ from, value })),
      },
    ]),
  ],
  ['chats in a table', 'a.tsv', `messages\t答案\n${JSON.stringify(CHAT)}\t14\n`],
  ['nested', 'a.json', JSON.stringify([{ a: { b: CHAT, c: '14' } }]), { fields: { prompt: 'a.b', answer: 'a.c' } }],
])('%s rows are recognised', async (_, name, content, declared) => {
  const { tasks } = await read(name, content, declared);
  expect(tasks[0]).toMatchObject({ prompt: CHAT, answer: '14' });
});

test('what might be a task is not left out in silence', async () => {
  expect(await read('a.csv', `Stray?,1\n${CSV}${CSV}`)).toMatchObject({
    lines: [3, 5, 7, 9],
    notes: [expect.stringMatching(/^a.csv:1: .*above the header/), expect.stringMatching(/^a.csv:6: .*repeated/)],
  });
});

test.each(['2-Jan', '1月2日', '9.0072E+15', '#NAME?'])('the answer %s is kept, with a warning', async (answer) => {
  expect(await read('a.csv', `question,answer,due\na,1/2,2-Jan\nb,${answer},\n`)).toMatchObject({
    tasks: [{ answer: '1/2' }, { answer }],
    notes: [expect.stringMatching(/^a.csv:3: a spreadsheet/)],
  });
});

test.each<[string, string | Buffer, string]>([
  ['a.csv', `${CSV}Add 1, 2,3\n`, 'a.csv:5: this row has 3 cells, but the header has 2'],
  ['a.csv', `${CSV}Source: my notes\n`, 'a.csv:5: this row has 1 cell'],
  ['a.csv', `${CSV},4\n`, 'a.csv:5: "question" must be text that is not empty'],
  ['a.csv', `${CSV}"Open,1\nNext,2\n`, 'a.csv:5: a cell starts with a quote'],
  ['a.csv', `${CSV}"Open,1\nSay "b" now,2\n`, 'a.csv:5: a cell starts with a quote'],
  ['a.csv', 'question,answer,Answer\na,b,c\n', 'a.csv:1: two columns are called "Answer"'],
  [
    'a.csv',
    'Title\nn;Task (en)\n1;Add them\n2;Again',
    `columns n, Task (en). Name its column under "tasks" in environment.yaml, as in "fields: {prompt: 'Task (en)'}"`,
  ],
  [
    'a.csv',
    'question,target,label\na,b,c\n',
    'could be any of target, label. Say which under "tasks" in environment.yaml, as in "fields: {answer: target}"',
  ],
  ['a.csv', `prompt\n"[{'role': 'user', 'content': 'a'}]"\n`, 'a.csv:2: "prompt" has chat messages that are not JSON'],
  ['a.csv', Buffer.from('question\na\nJanet\x81 ', 'latin1'), 'a.csv:3: this is not UTF-8'],
  ['a.json', '[\n{"prompt": "a"},\n{"prompt": "b",\n "answer": x}]', 'a.json:4: this is not JSON'],
  ['a.json', '[{"prompt": "a"},\n', 'a.json:1: this is not JSON: this "[" is never closed'],
  ['a.json', '{"data": [\n5, {"prompt": "a"}]}', 'a.json:2: this row is not an object'],
  ['a.json', '{"train": [{"prompt": "a"}], "test": [{"prompt": "b"}]}', 'could be under "train" or "test"'],
  ['a.json', '{"question": {"0": "a"}}', 'orient="records"'],
  ['a.jsonl.gz', gzipSync(jsonl(ROWS)).subarray(0, 40), 'a damaged gzip file'],
  ['a.parquet', parquet('verl').subarray(0, 500), 'cannot be read as Parquet'],
  ['a.csv', `\`\`\`csv\n${CSV}\`\`\``, 'a.csv is in a Markdown code fence'],
  ['a.csv', CSV.replace('nail', 'na\0il'), 'a.csv:4: there is a NUL character'],
  ['a.xlsx', 'PK\x03\x04\x14\0\0', 'in Excel, "CSV UTF-8"'],
])('a bad %s is refused with its place (%#)', async (name, content, message) => {
  await expect(read(name, content)).rejects.toThrow(message);
});
