import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { type Files, folderOf, jsonl } from '../../../test/support/files.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { filteredName, filterFile, findTasks, fingerprintFiles, fingerprintTasks } from './index.ts';

const SUM = 'What is 6 + 9?';
const STORY = 'Janet’s café sells 12 "big" cakes a day.\nHow many is that in $3 \\times 7$ days?';
const CHINESE = '小明有3个苹果，又买了5个。他现在有几个？';
const PARQUET = readFileSync(join(INSTALL_ROOT, 'test/fixtures/parquet/verl.parquet'));
const chat = (...contents: string[]) =>
  contents.map((content, index) => ({ role: index === 0 ? 'system' : 'user', content }));

async function search(tasks: (string | object)[], files: Files, inputs: string[] = []) {
  const dir = folderOf({ eval: jsonl(tasks.map((task) => (typeof task === 'string' ? { prompt: task } : task))) });
  const [root, prints] = [folderOf(files), join(dir, 'tasks')];
  await fingerprintTasks(join(dir, 'eval'), inputs, prints);
  const { unscanned } = await fingerprintFiles(root, Object.keys(files), join(dir, 'content'));
  const found = await findTasks(prints, join(dir, 'content'));
  return { found, places: found.map(({ path, line }) => `${path}:${line}`), unscanned, root, prints };
}
const isIn = async (task: string | object, row: unknown, inputs?: string[]) =>
  (await search([task], { 'a.jsonl': jsonl([typeof row === 'string' ? { text: row } : (row as object)]) }, inputs))
    .found.length > 0;

test.each([
  [SUM, { anything: { deep: [SUM] } }],
  [SUM, { messages: chat('Be brief.', SUM) }],
  [SUM, { [SUM]: 15 }],
  [SUM, ' WHAT  is\u200b ６+９ ？'],
  [SUM, `Question: ${SUM}\nAnswer: 15`],
  [SUM, `Please solve ${SUM} Think first.`],
  [SUM, `<|im_start|>user\n${SUM}<|im_end|>`],
  [SUM, JSON.stringify(chat('Be brief.', SUM))],
  ['name the capital of France', '[INST] name the capital of France [/INST] Paris'],
  ['Sort the list 3 1 2', 'Task 1\nSort the list 3 1 2\n1 2 3'],
  [STORY, `Q: ${STORY.normalize('NFD').replace('’', "'").replace('\n', ' ')} A: 252`],
  [CHINESE, `问题：${CHINESE}答案：8`],
  ['Hello', 'hello'],
])('%j is found in %j', async (prompt, row) => {
  expect(await isIn(prompt, row)).toBe(true);
});

test.each([
  [SUM, 'What is 6 + 91?'],
  [SUM, 'What is 16 + 9?'],
  [SUM, { a: 'What is 6', b: '+ 9?' }],
  ['What is 6 + 9', 'What is 6 + 91'],
  ['What is 6 + 9', 'What is 6 + 9.5?'],
  ['What is 6 + 9', 'What is 6 + 9 + 2?'],
  ['Take 6 away from 9.', 'Take 6 away from 9.5.'],
  ['6 + 9 + 1 + 2 = ?', '-6 + 9 + 1 + 2 = ?'],
  ['6 + 9 + 1 + 2 = ?', '1.6 + 9 + 1 + 2 = ?'],
  ['Sort these numbers: 3, 1', 'Sort these numbers: 3, 1, 2'],
  ['Sort these numbers: 1 23', 'Sort these numbers: 12 3'],
  ['Who is the father of John', "Who is the father of John Smith? Who is the father of John's wife?"],
  ['Hello', 'Hello. Say "Hello"\nHello'],
  [CHINESE, CHINESE.replace('5', '15')],
])('%j is not found in %j', async (prompt, row) => {
  expect(await isIn(prompt, row)).toBe(false);
});

test('a chat is its user turns, and its system prompt only where that tells tasks apart', async () => {
  const system = 'You are a careful assistant who shows all working.';
  expect(await isIn({ prompt: chat(system, SUM) }, SUM)).toBe(true);
  expect(await isIn({ prompt: chat(system, SUM) }, { messages: chat(system, 'What is 1 + 1?') })).toBe(false);

  const withExample = [SUM, STORY].map((turn) => ({ prompt: chat(system, 'For example, what is 1 + 1?', turn) }));
  expect((await search(withExample, { 'a.txt': SUM })).places).toEqual(['a.txt:1']);

  const inSystem = (text: string) => ({ prompt: chat(text, 'Answer the question above.') });
  const content = { 'a.jsonl': jsonl([CHINESE, STORY].map(inSystem)) };
  expect((await search([SUM, STORY].map(inSystem), content)).found).toEqual([
    { taskIndex: 1, path: 'a.jsonl', line: 2 },
  ]);
});

test('inputs must be in the same row as the prompt, and in their own column if the row has it', async () => {
  const prompt = 'Make the best move on this board.';
  const task = { prompt, board: [1, 2, 3, 4], seed: 7 };
  const has = (row: object) => isIn(task, row, ['board', 'Seed']);
  expect(await has({ q: prompt, Board: '[1, 2, 3, 4]', extra: { seed: '7' } })).toBe(true);
  expect(await has({ text: `${prompt}\nBoard: [1, 2, 3, 4]`, seed: 7 })).toBe(true);
  expect(await has({ ...task, board: [4, 3, 2, 1], answer: task.board })).toBe(false);
  expect(await has({ ...task, seed: 8, id: 7 })).toBe(false);
  const apart = { 'a.jsonl': jsonl([{ prompt }, { ...task, prompt: 'Resign.' }]) };
  expect((await search([task], apart, ['board'])).found).toEqual([]);
});

test('tasks that differ only by an image are told apart', async () => {
  const about = (url: string) => ({
    prompt: [
      {
        role: 'user',
        content: [
          { type: 'text', text: SUM },
          { type: 'image_url', image_url: { url } },
        ],
      },
    ],
  });
  expect(await isIn(about('a.png'), about('a.png'))).toBe(true);
  expect(await isIn(about('a.png'), about('b.png'))).toBe(false);
});

const ROWS = [{ q: 'What is 5 + 9?' }, { q: STORY }, { q: 'What is 7 + 9?' }];
const CSV = `My tasks\nq;a\nWhat is 5 + 9?;14\n"${STORY.replaceAll('"', '""')}";252\nWhat is 7 + 9?;16\n`;
const ascii = (text: string) =>
  JSON.stringify(text).replace(/[^ -~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);

test.each<[string, string | Buffer, number, number, number]>([
  ['a.jsonl', jsonl(ROWS), 2, 2, 1],
  ['a.jsonl.gz', gzipSync(jsonl(ROWS)), 2, 2, 1],
  ['a.json', JSON.stringify(ROWS), 1, 2, 1],
  ['a.json', JSON.stringify({ name: 'x', data: ROWS }, null, 1), 7, 3, 1],
  ['a.csv', CSV, 4, 2, 1],
  ['a.csv', Buffer.from(`\uFEFF${CSV.replaceAll('\n', '\r\n')}`, 'utf16le'), 4, 2, 1],
  ['a.tsv', `${SUM}\t15\nWhat is 7 + 9?\t16\n`, 1, 1, 1],
  ['a.parquet', PARQUET, 2, 2, 1],
  ['a.parquet.gz', gzipSync(PARQUET), 2, 2, 1],
  ['a.md', `# Notes\n\n- ${STORY.replace('sells ', 'sells\n  ')}\n- What is 7 + 9?\n`, 3, 3, 3],
  ['a.txt', 'What is 7 + 9?\nHello\n', 2, 1, 1],
  ['a.py', `print("Hello")\nX = [${ascii(STORY)}]\nY = 'What is 7 + 9?'\n`, 2, 2, 1],
  ['a.py', 'X = ("What is "\n     "6 + 9?")\nY = "What is 7 + 9?"', 1, 1, 2],
])('a task in %s is found at its line, and filtered out (%#)', async (name, content, line, kept, removed) => {
  const tasks = [SUM, STORY, 'Hello'];
  const { places, unscanned, root, prints } = await search(tasks, { [name]: content });
  expect({ places, unscanned }).toEqual({ places: [`${name}:${line}`], unscanned: [] });

  const into = join(folderOf(), filteredName(name));
  expect(await filterFile(join(root, name), into, prints)).toEqual({ kept, removed });
  const copy = readFileSync(into);
  expect(await search(tasks, { [filteredName(name)]: copy })).toMatchObject({ found: [], unscanned: [] });
  const text = String(name.endsWith('.gz') ? gunzipSync(copy) : copy);
  expect(text).toContain('What is 7 + 9?');
  if (name === 'a.json') expect(JSON.parse(text).data ?? JSON.parse(text)).toEqual([ROWS[0], ROWS[2]]);
});

test('what cannot be read is listed, and broken text is still searched', async () => {
  const { places, unscanned } = await search([SUM, CHINESE, 'Is this the last one?'], {
    'a.zip': 'PK',
    'weights.bin': Buffer.from([1, 2, 0, 0, 0, 0]),
    'cut.jsonl.gz': gzipSync(jsonl(ROWS)).subarray(0, 30),
    'cut.parquet': PARQUET.subarray(0, 200),
    'rows.jsonl': `{"a": 1}\n{'q': '${SUM}'}\n`,
    'quote.csv': `q,a\n"${CHINESE},8\n`,
    'latin.txt': Buffer.from('caf\xe9 au lait\nIs this the last one?', 'latin1'),
    'deep.json': `[${'['.repeat(100_000)}${']'.repeat(100_000)}]`,
    empty: '',
  });
  expect(places).toEqual(['rows.jsonl:2', 'quote.csv:2', 'latin.txt:2']);
  expect(unscanned.map(({ path }) => path).join(' ')).toBe(
    'a.zip weights.bin cut.jsonl.gz cut.parquet rows.jsonl quote.csv latin.txt deep.json',
  );
});

test("the calculator's splits share sentence patterns and no task", async () => {
  const read = (split: string) =>
    readFileSync(join(INSTALL_ROOT, 'examples/calculator/environments/calculator-tasks', `${split}.jsonl`), 'utf8');
  const tasks = read('eval')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { places } = await search(tasks, { 'train.jsonl': read('train'), 'eval.log': `Log\n${read('eval')}` });
  expect(places).toEqual(tasks.map((_, index) => `eval.log:${index + 2}`));
});

test('task prints are a stored format without text, and another version of it is refused', async () => {
  const { prints } = await search([SUM], {});
  const stored = readFileSync(prints);
  expect(stored.toString('latin1', 0, 29)).toBe('trainplane tasks prints 1\n[]\n');
  expect(stored.toString('hex', 29)).toMatchInlineSnapshot(`"000000000000000005ff00000a00000069bc26ecf9535757"`);
  writeFileSync(prints, stored.toString('latin1').replace('1', '2'), 'latin1');
  await expect(findTasks(prints, prints)).rejects.toThrow('is not version 1');
});
